//! What an atomic operation does, and how it is ordered.

/// How [`Builder::atomic_update`](crate::Builder::atomic_update) combines its operand with the value
/// in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
#[non_exhaustive]
pub enum AtomicOp {
    /// The operand alone.
    Exchange,
    /// The sum, which wraps.
    Add,
    /// The value less the operand, which wraps.
    Sub,
    /// The bits that both have.
    And,
    /// The bits that either has.
    Or,
    /// The bits that only one has.
    Xor,
    /// The lesser, signed.
    Min,
    /// The greater, signed.
    Max,
    /// The lesser.
    MinUnsigned,
    /// The greater.
    MaxUnsigned,
}

impl AtomicOp {
    /// In the order of their numbers.
    #[doc(hidden)]
    pub const ALL: [Self; 10] = [
        Self::Exchange,
        Self::Add,
        Self::Sub,
        Self::And,
        Self::Or,
        Self::Xor,
        Self::Min,
        Self::Max,
        Self::MinUnsigned,
        Self::MaxUnsigned,
    ];
}

/// The immediate of an atomic operation: an ordering, and above it the number of an [`AtomicOp`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Atomic(pub i32);

impl Atomic {
    pub const RELAXED: Self = Self(0);
    pub const ACQUIRE: Self = Self(1);
    pub const RELEASE: Self = Self(2);
    pub const ACQUIRE_RELEASE: Self = Self(3);
    pub const SEQUENTIAL: Self = Self(7);
    const ORDERING_BITS: u32 = 4;

    pub const fn with(self, operation: AtomicOp) -> Self {
        Self(self.ordering().0 | (operation as i32) << Self::ORDERING_BITS)
    }

    pub const fn ordering(self) -> Self {
        Self(self.0 & ((1 << Self::ORDERING_BITS) - 1))
    }

    pub const fn acquires(self) -> bool {
        self.0 & Self::ACQUIRE.0 != 0
    }

    pub const fn releases(self) -> bool {
        self.0 & Self::RELEASE.0 != 0
    }

    /// Whether it is an ordering and nothing more.
    pub const fn is_ordering(self) -> bool {
        matches!(self.0, 0..=3 | 7)
    }

    /// The operation, unless some part of the number means nothing.
    pub fn operation(self) -> Option<AtomicOp> {
        let operation = AtomicOp::ALL.get((self.0 >> Self::ORDERING_BITS) as usize);
        operation.copied().filter(|_| self.ordering().is_ordering())
    }
}
