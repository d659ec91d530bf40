//! Tells each store and instance from every other that there has been, so that old handles fail.
//!
//! A stamp cannot come from the storage, which may have been overwritten since its last use. It
//! comes from two statics, by plain loads and stores, as not every core has a compare-and-swap.
//! Safety never rests on a stamp: see [`Handle`](super::store::Handle).

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "defmt", derive(defmt::Format))]
pub(crate) struct Stamp {
    /// Differs for 2³² stamps that are drawn one after another.
    count: u32,
    /// A hash of the places of all the draws that led here. A task that is preempted in a draw sets
    /// the count back when it resumes, but to a history that has not been seen before.
    history: u32,
}

impl Stamp {
    /// `place` is storage that the caller holds, so no overlapping draw has the same one.
    #[inline(never)]
    pub fn draw(place: *mut u8) -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        static HISTORY: AtomicU32 = AtomicU32::new(0);
        let last = Self { count: COUNT.load(Relaxed), history: HISTORY.load(Relaxed) };
        let stamp = last.next(place.addr());
        COUNT.store(stamp.count, Relaxed);
        HISTORY.store(stamp.history, Relaxed);
        stamp
    }

    fn next(self, address: usize) -> Self {
        let history = (self.history ^ address as u32).wrapping_mul(0x9e37_79b1).rotate_left(15);
        Self { count: self.count.wrapping_add(1), history }
    }
}

#[cfg(test)]
mod tests {
    use super::Stamp;
    use core::iter::successors;

    #[test]
    fn a_preempted_draw_does_not_bring_back_the_stamps_drawn_meanwhile() {
        let draws_after =
            |last| successors(Some(last), |stamp: &Stamp| Some(stamp.next(0x8000_1000))).skip(1);
        let before = Stamp { count: 0, history: 0 };
        for preempted_at in (0x8000_1008..0x8000_2000).step_by(8) {
            for later in draws_after(before.next(preempted_at)).take(20) {
                assert!(draws_after(before).take(20).all(|meanwhile| meanwhile != later));
            }
        }
    }
}
