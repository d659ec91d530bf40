//! A compiled module as an ELF object.

use anyhow::{Context, Result};

use crate::board::Board;
use crate::inspect::Survey;
use crate::workstation::{self, Compiled};

/// The code as one `.text` section, with a symbol for each function. It needs no relocation.
pub fn object_file(board: &Board, survey: &Survey) -> Result<Vec<u8>> {
    let (target, Compiled { code, functions, .. }) =
        (workstation::target(board)?, &survey.compiled);
    thimble_targets::object_file_of(&target, code, functions, &survey.instructions)
        .context("cannot write the object file")
}
