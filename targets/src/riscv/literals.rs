//! 64-bit constants that are quicker to load than to build. They go before the region's code.

use super::encode::encode;
use super::features::RV64;
use super::instructions::{PseudoFLD, PseudoFloatImm_D, PseudoLD, PseudoMovImm};
use crate::shared::literal_offset;
use thimble_core::error::Failure;
use thimble_core::ir::{Function, Inst, Place};
use thimble_core::target::Assembly;
use thimble_core::target::Encoding;

/// Three full instructions take no longer than the two of a load.
const LONGEST_BUILT_BYTES: usize = 12;

pub fn place<const POSSIBLE: u16>(
    function: &mut Function,
    code: &mut Assembly,
) -> Result<(), Failure> {
    let (target, mut bytes) = (function.target, Encoding::new());
    let first = code.length().next_multiple_of(8) as usize;
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            let load = match inst.opcode {
                PseudoFloatImm_D => PseudoFLD,
                PseudoMovImm if target.features & RV64 != 0 => PseudoLD,
                _ => continue,
            };
            bytes.clear();
            encode::<POSSIBLE>(function, id, 0, &mut bytes)?;
            if bytes.len() > LONGEST_BUILT_BYTES {
                let place = Place::Data(literal_offset(inst.wide().to_le_bytes(), first, code)?);
                function.replace(id, Inst::new(load, [inst.result()], 0).with_place(place));
            }
        }
    }
    Ok(())
}
