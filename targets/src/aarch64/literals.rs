//! Float constants that are quicker to load than to build. They go before the region's code, each
//! at a multiple of its size.

use super::instructions::{LDRDl, LDRDliteral, LDRSl, LDRSliteral};
use crate::shared::literal_offset;
use thimble_core::error::Failure;
use thimble_core::ir::{Function, Inst, Opcode, Place};
use thimble_core::target::Assembly;

pub fn place(function: &mut Function, code: &mut Assembly) -> Result<(), Failure> {
    place_each(function, code, [LDRDliteral, LDRDl], |inst| inst.wide().to_le_bytes())?;
    place_each(function, code, [LDRSliteral, LDRSl], |inst| inst.immediate.to_le_bytes())
}

fn place_each<const N: usize>(
    function: &mut Function,
    code: &mut Assembly,
    [literal, load]: [Opcode; 2],
    bytes_of: impl Fn(&Inst) -> [u8; N],
) -> Result<(), Failure> {
    let first = (code.length() as usize).next_multiple_of(N);
    for block in function.block_ids() {
        let mut cursor = function.forward(block);
        while let Some(id) = cursor.next(function) {
            let inst = &function[id];
            if inst.opcode == literal {
                let place = Place::Data(literal_offset(bytes_of(inst), first, code)?);
                function.replace(id, Inst::new(load, [inst.result()], 0).with_place(place));
            }
        }
    }
    Ok(())
}
