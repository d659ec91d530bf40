//! The 16-bit forms of instructions that have no place.

use super::field;
use crate::riscv::instructions::*;
use crate::shared::fits_signed;
use thimble_core::ir::Opcode;

const STACK_POINTER: u32 = 2;

/// Whether a three-bit field can name the register.
pub const fn is_short(register: u32) -> bool {
    register >> 3 == 1
}

/// The compressed form of an instruction whose operands are in range, if it has one.
#[inline]
pub fn form(opcode: Opcode, registers: [u32; 3], immediate: i32, wide: bool) -> Option<u32> {
    let [first, second, third] = registers;
    let six_bits = field(immediate, 5, 1, 12) | field(immediate, 0, 5, 2);
    let small = fits_signed(immediate, 6);
    let in_place = first == second && first != 0;
    let short_in_place = in_place && is_short(first);
    let arithmetic = |bits: u32, commutes: bool| {
        let other = if commutes && first == third { second } else { third };
        let updates = first == second || (commutes && first == third);
        (updates && is_short(first) && is_short(other))
            .then_some(bits | (first & 7) << 7 | (other & 7) << 2)
    };
    let (applies, bits) = match opcode {
        ADDI | ADDIW if second == 0 && first != 0 => (small, 0x4001 | first << 7 | six_bits),
        ADDI if immediate == 0 => match (first, second) {
            (0, _) => (second == 0, 0x0001),
            _ => (true, 0x8002 | first << 7 | second << 2),
        },
        ADDI if in_place && small => (true, 0x0001 | first << 7 | six_bits),
        ADDI if second == STACK_POINTER => return add_to_stack_pointer(first, immediate),
        ADDIW => (in_place && small, 0x2001 | first << 7 | six_bits),
        LUI => {
            let fits = immediate != 0 && fits_signed(immediate << 12 >> 12, 6);
            (fits && first != 0 && first != STACK_POINTER, 0x6001 | first << 7 | six_bits)
        }
        SLLI => (in_place && immediate != 0, 0x0002 | first << 7 | six_bits),
        SRLI => (short_in_place && immediate != 0, 0x8001 | (first & 7) << 7 | six_bits),
        SRAI => (short_in_place && immediate != 0, 0x8401 | (first & 7) << 7 | six_bits),
        ANDI => (short_in_place && small, 0x8801 | (first & 7) << 7 | six_bits),
        ADD if first == 0 => return None,
        ADD if second == 0 || third == 0 => {
            (second != third, 0x8002 | first << 7 | (second | third) << 2)
        }
        ADD if first == second => (true, 0x9002 | first << 7 | third << 2),
        ADD => (first == third, 0x9002 | first << 7 | second << 2),
        SUB => return arithmetic(0x8c01, false),
        XOR => return arithmetic(0x8c21, true),
        OR => return arithmetic(0x8c41, true),
        AND => return arithmetic(0x8c61, true),
        SUBW => return arithmetic(0x9c01, false),
        ADDW => return arithmetic(0x9c21, true),
        LW | LD if first == 0 => return None,
        // RV64 gives these two encodings to `ld` and `sd`.
        FLW | FSW if wide => return None,
        FLD | LW | LD | FLW | FSD | SW | SD | FSW => {
            return access(opcode, first, second, immediate);
        }
        EBREAK => (true, 0x9002),
        UNIMP => (true, 0),
        _ => return None,
    };
    applies.then_some(bits)
}

fn add_to_stack_pointer(result: u32, bytes: i32) -> Option<u32> {
    if result == STACK_POINTER {
        let high = field(bytes, 9, 1, 12) | field(bytes, 7, 2, 3);
        let low = field(bytes, 6, 1, 5) | field(bytes, 5, 1, 2) | field(bytes, 4, 1, 6);
        (fits_signed(bytes, 10) && bytes & 15 == 0).then_some(0x6101 | high | low)
    } else {
        let high = field(bytes, 6, 4, 7) | field(bytes, 4, 2, 11);
        let low = field(bytes, 3, 1, 5) | field(bytes, 2, 1, 6);
        (is_short(result) && bytes & !0x3fc == 0).then_some((result & 7) << 2 | high | low)
    }
}

fn access(opcode: Opcode, value: u32, base: u32, offset: i32) -> Option<u32> {
    let row = &ROWS[opcode.index()];
    let (stores, bytes) = (row.defs == 0, i32::from(row.access_bytes));
    let function = match opcode {
        FLD | FSD => 1,
        LW | SW => 2,
        _ => 3,
    };
    let bits = u32::from(stores) << 15 | function << 13;
    // Each form holds the offset's bits from 6 up in the positions that alignment leaves free.
    let folded = offset & 63 | offset >> 6;
    if base == STACK_POINTER {
        let operands = if stores {
            field(folded, 0, 6, 7) | value << 2
        } else {
            field(folded, 5, 1, 12) | field(folded, 0, 5, 2) | value << 7
        };
        (offset & !(63 * bytes) == 0).then_some(bits | operands | 2)
    } else {
        let operands = field(offset, 3, 3, 10) | field(offset, 2, 1, 6) | field(offset, 6, 2, 5);
        (offset & !(31 * bytes) == 0 && is_short(value) && is_short(base))
            .then_some(bits | operands | (base & 7) << 7 | (value & 7) << 2)
    }
}
