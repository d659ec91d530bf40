//! The handles that the builder has given out.

use thimble_core::{Data, Label, StackSlot, Type, Value, Variable};

const KEPT: usize = 16;

/// The latest few, in place, since nothing may allocate while the builder runs.
#[derive(Clone, Copy)]
pub struct Recent<T>(pub [Option<T>; KEPT]);

impl<T: Copy> Default for Recent<T> {
    fn default() -> Self {
        Self([None; KEPT])
    }
}

impl<T: Copy> Recent<T> {
    pub fn push(&mut self, item: T) {
        self.0.rotate_right(1);
        self.0[0] = Some(item);
    }

    pub fn find(&self, choice: u8, fits: impl Fn(&T) -> bool) -> Option<T> {
        let fitting = self.0.iter().flatten().filter(|item| fits(item));
        fitting.clone().nth(usize::from(choice) % fitting.count().max(1)).copied()
    }

    pub fn any(&self, choice: u8) -> Option<T> {
        self.find(choice, |_| true)
    }
}

#[derive(Clone, Copy, Default)]
pub struct Handles {
    /// Each has whether it may still be used.
    pub values: Recent<(Value, Type, bool)>,
    pub variables: Recent<(Variable, Type)>,
    pub labels: Recent<(Label, State)>,
    pub slots: Recent<StackSlot>,
    pub data: Recent<Data>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum State {
    Unbound,
    Loop,
    Closed,
}
