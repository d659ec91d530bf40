//! Takes each region from the builder, in place of the passes.

use crate::compiler::Observer;
use crate::emit::Symbol;
use crate::interpreter::Routine;
use crate::ir::{Function, Kind, Place};
use alloc::vec::Vec;

pub struct Capture {
    /// The result types of each function, and the functions that are finished.
    results: Vec<Vec<Kind>>,
    pub routines: Vec<Routine>,
    regions: Vec<Routine>,
    label_count: u32,
}

impl Capture {
    pub fn new(results: Vec<Vec<Kind>>) -> Self {
        Self { results, routines: Vec::new(), regions: Vec::new(), label_count: 0 }
    }

    /// The builder uses a label's row again and moves its symbol, so the symbol keeps the name.
    fn name(&mut self, symbol: &mut Symbol, is_bound: bool) -> u32 {
        let name = symbol.name().unwrap_or_else(|| {
            self.label_count += 1;
            self.label_count
        });
        *symbol = Symbol::named(name, is_bound || symbol.offset().is_some());
        name
    }
}

impl Observer for Capture {
    fn begin_function(&mut self, symbol: Option<u32>, _: u32) {
        self.routines.truncate(symbol.unwrap_or(0) as usize);
        self.regions.clear();
    }

    fn end_function(&mut self, kept: bool) {
        // A function that was cut is entered by its last region.
        if let Some(entry) = self.regions.pop().filter(|_| kept) {
            self.routines.push(entry.with_regions(core::mem::take(&mut self.regions)));
        }
    }

    fn wants_listing(&self) -> bool {
        true
    }

    fn takes_region(&mut self, function: &Function, labels: &mut [Symbol]) -> bool {
        let results = self.results.get(self.routines.len()).map_or(&[][..], Vec::as_slice);
        let mut region = Routine::new(function, results);
        for (label, _) in &mut region.entries {
            *label = self.name(&mut labels[*label as usize], true);
        }
        region.change_places(&mut |place| match place {
            Place::Label(label) => Place::Label(self.name(&mut labels[label as usize], false)),
            other => other,
        });
        self.regions.push(region);
        true
    }
}
