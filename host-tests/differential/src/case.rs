//! What the two kinds of case have in common.

use std::ops::Range;

use thimble_cli::board::Board;
use thimble_core::Target;
use thimble_protocol::generator::cases::Settings;

use crate::tally::Tally;

/// Every case fits this much.
pub const AMPLE_ARENA_BYTES: u32 = 64 << 10;

pub trait Case: Clone {
    fn new(seed: u64) -> Self;

    /// Checks all that the workstation can. Gives `None` for a case that is of no use, because it
    /// runs for too long or does not fit a small arena. With `may_ship`, the device may be given the
    /// workstation's code to run.
    fn prepare(&self, target: Target, may_ship: bool) -> Result<Option<Prepared>, String>;

    fn settings(&mut self) -> &mut Settings;

    /// Switches off the option that only this kind of case has.
    fn drop_own_option(&mut self);

    /// The options, in words.
    fn options(&self) -> String;

    /// The number of parts that shrinking may leave out.
    fn parts(&self) -> usize;

    /// The case without these parts, if that is valid and smaller. The others keep their numbers.
    fn without(&self, parts: Range<usize>) -> Option<Self>;

    /// The extension and the text of a test that starts with `comment`.
    fn as_test(&self, board: &Board, target: Target, comment: &str) -> (&'static str, String);
}

/// A case that is ready for the device.
pub struct Prepared {
    pub request: Vec<u8>,
    /// The line that the device must answer with.
    pub report: String,
    pub tally: Tally,
}

/// Every feature of the board, as `--features` takes them.
pub fn features(board: &Board) -> String {
    let item = |(name, on)| format!("{}{name}", if on { '+' } else { '-' });
    board.features().map(item).collect::<Vec<_>>().join(",")
}
