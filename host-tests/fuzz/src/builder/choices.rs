//! Reads an input as a series of choices.

pub const MOST_OPERANDS: usize = 24;
/// A byte from here up takes any handle or number, whether or not it fits.
pub const CARELESS: u8 = 250;

/// Gives zeros when it runs out.
#[derive(Clone, Copy)]
pub struct Choices<'a>(pub &'a [u8]);

impl Choices<'_> {
    pub fn byte(&mut self) -> u8 {
        self.0.split_off_first().copied().unwrap_or(0)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[usize::from(self.byte()) % choices.len()]
    }

    pub fn small(&mut self) -> usize {
        let byte = usize::from(self.byte());
        if byte < 224 { byte % 4 } else { byte % MOST_OPERANDS }
    }

    /// Leans toward zero and the powers of two.
    pub fn number(&mut self) -> u64 {
        match self.byte() {
            small @ 0..128 => u64::from(small % 40).wrapping_sub(4),
            power @ 128..224 => (1_u64 << (self.byte() % 64)).wrapping_sub((power % 2).into()),
            _ => u64::from_le_bytes([(); 8].map(|()| self.byte())),
        }
    }

    /// One of the usual numbers, and now and then any.
    pub fn mostly(&mut self, usual: &[u32]) -> u32 {
        match self.byte() {
            CARELESS.. => self.number() as u32,
            byte => usual[usize::from(byte) % usual.len()],
        }
    }
}
