//! Where the C calling convention puts each value.

use crate::ir::{Bank, Kind, Reg};
use crate::machine::{Description, Variadics};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(Reg),
    /// This many bytes above the caller's stack pointer.
    Stack(u32),
}

/// What the values so far have used up.
#[derive(Clone, Copy, Default)]
pub struct Assigner {
    general: u8,
    float: u8,
    pub stack_bytes: u32,
}

impl Assigner {
    /// Places the next value: whole, or its low half and then its high half.
    ///
    /// A float that lands in a general register travels as the integer of its size.
    pub fn assign(&mut self, target: &Description, kind: Kind) -> (Location, Option<Location>) {
        let abi = &target.abi;
        let register =
            |kind: Kind, unit: u8| register_for(target, kind, unit).map(Location::Register);
        let is_second =
            |kind: Kind| register_for(target, kind, 0).is_some_and(|it| it.bank() == Bank::Second);
        let kind = kind.machine();
        let mut takes_general = true;
        if kind.is_float() && kind.bytes() <= abi.float_bytes.into() && is_second(kind) {
            if self.float < abi.float.1
                && let Some(location) = register(kind, abi.float.0 + self.float)
            {
                self.float += 1;
                return (location, None);
            }
            takes_general = abi.floats_overflow_to_general;
        }
        let word_bytes = target.pointer_bytes();
        let is_double = kind.bytes() > word_bytes;
        if is_double && abi.aligned_pairs {
            self.general += self.general & 1;
        }
        if takes_general && self.general < abi.general.1 {
            let unit = abi.general.0 + self.general;
            self.general += 1 + u8::from(is_double);
            if let Some(whole) = register(kind.integer(), unit) {
                return (whole, None);
            }
            if let Some(low) = register(Kind::I32, unit) {
                let fits = self.general <= abi.general.1;
                let high = if fits { register(Kind::I32, unit + 1) } else { Some(self.stack(4)) };
                return (low, high);
            }
        }
        (self.stack(kind.bytes().max(word_bytes)), None)
    }

    /// The same for an argument that a variadic function does not name.
    pub fn assign_unnamed(
        &mut self,
        target: &Description,
        kind: Kind,
    ) -> (Location, Option<Location>) {
        match target.abi.variadics {
            Variadics::AsIfNamed => return self.assign(target, kind),
            Variadics::OnStack => self.general = target.abi.general.1,
            Variadics::InGeneralRegisters if kind.bytes() > target.pointer_bytes() => {
                self.general += self.general & 1;
            }
            Variadics::InGeneralRegisters => {}
        }
        self.assign(target, kind.integer())
    }

    fn stack(&mut self, bytes: u32) -> Location {
        let offset = (self.stack_bytes + bytes - 1) & !(bytes - 1);
        self.stack_bytes = offset + bytes;
        Location::Stack(offset)
    }
}

/// A unit as the register that holds a type, unless the type has no class.
#[inline(never)]
fn register_for(target: &Description, kind: Kind, unit: u8) -> Option<Reg> {
    let class = target.machine.classes.get(usize::from(target.classes[kind as usize].0));
    class.map(|class| class.register(unit))
}
