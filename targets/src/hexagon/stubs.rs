//! The fixed pieces of code around traps, and the detours of misaligned accesses.

use super::encode::{packet, packet_around};
use super::forms::{Condition, unpredicated_access};
use super::instructions::*;
use super::registers::*;
use thimble_core::Target;
use thimble_core::error::Failure;
use thimble_core::ir::{Function, Inst, InstId, Part, Reg, View, flag};
use thimble_core::target::{ContextHeader, Encoding, Stub};

pub fn stub(_: &Target, stub: Stub, out: &mut Encoding) {
    let written = write(stub, out);
    debug_assert!(written.is_ok());
}

fn write(stub: Stub, out: &mut Encoding) -> Result<(), Failure> {
    let entry_words = |access| {
        [
            (LINK, ContextHeader::RESUME_ADDRESS),
            (STACK_POINTER, ContextHeader::STACK_POINTER),
            (FRAME_POINTER, ContextHeader::TARGET_WORD),
        ]
        .map(|(register, word)| Inst::new(access, [register, CONTEXT], 4 * word as i32))
    };
    match stub {
        Stub::Enter => {
            let [link, stack, frame] = entry_words(S2_storeri_io);
            packet(&[link], 0, out)?;
            packet(&[stack, frame, Inst::new(J2_jumpr, [SECOND_ARGUMENT], 0)], 0, out)
        }
        Stub::Unwind => {
            let [link, stack, frame] = entry_words(L2_loadri_io);
            packet(&[Inst::new(A2_tfr, [FIRST_ARGUMENT, LINK], 0), link], 0, out)?;
            packet(&[stack, frame, Inst::new(J2_jumpr, [LINK], 0)], 0, out)
        }
        Stub::Trap(distance) => packet(&[Inst::new(J2_call, [], 0)], distance, out),
        // User mode has no breakpoint, but a misaligned load raises an exception everywhere.
        Stub::Halt => {
            packet(&[Inst::new(A2_tfrsi, [SCRATCH], -1)], 0, out)?;
            packet(&[Inst::new(L2_loadri_io, [SCRATCH; 2], 0), Inst::new(J2_jump, [], 0)], -4, out)
        }
    }
}

/// The most bytes that a detour spends on each byte of an access, its way back included.
pub const DETOUR_BYTES_PER_BYTE: u32 = 24;

/// Writes packets one by one, and keeps track of the way back.
struct Detour<'d> {
    back: i32,
    out: &'d mut dyn FnMut(&[u8]) -> Result<(), Failure>,
}

impl Detour<'_> {
    fn packet(&mut self, members: &[Inst]) -> Result<(), Failure> {
        let mut bytes = Encoding::new();
        packet(members, self.back, &mut bytes)?;
        self.back -= bytes.len() as i32;
        (self.out)(&bytes)
    }

    /// Moves up to four bytes between a register and memory, through a spare register.
    fn word(&mut self, access: &Inst, bytes: i32, spare: Reg) -> Result<(), Failure> {
        let [value, base, ..] = access.slots;
        let byte = |opcode, register, index: i32| {
            Inst::new(opcode, [register, base], access.immediate.wrapping_add(index))
        };
        let is_load = row(access.opcode).has(flag::LOADS);
        let mut pending = byte(if is_load { L2_loadrub_io } else { S2_storerb_io }, value, 0);
        for index in 1..bytes {
            if is_load {
                let opcode =
                    if access.opcode == L2_loadrh_io { L2_loadrb_io } else { L2_loadrub_io };
                self.packet(&[pending, byte(opcode, spare, index)])?;
                pending = Inst::new(S2_asl_i_r_or, [value, value, spare], 8 * index);
            } else {
                self.packet(&[pending, Inst::new(S2_lsr_i_r, [spare, value], 8 * index)])?;
                pending = byte(S2_storerb_io, spare, index);
            }
        }
        self.packet(&[pending])
    }

    fn access(&mut self, mut access: Inst) -> Result<(), Failure> {
        let ([value, base, ..], row) = (access.slots, row(access.opcode));
        let mut spare = SCRATCH;
        // The address must outlive the first byte, so the scratch takes it and another is borrowed.
        let borrows = row.has(flag::LOADS) && value.overlaps(base);
        if borrows {
            spare = general(if value.unit() < 2 { 2 } else { 0 });
            let address = Inst::new(A2_addi, [SCRATCH, base], access.immediate);
            self.packet(&[address, Inst::new(A2_tfrrcr, [STASH, spare], 0)])?;
            access = Inst::new(access.opcode, [value, SCRATCH], 0);
        }
        if value.view() == View::Pair {
            for part in [Part::Low, Part::High] {
                access.slots[0] = value.with_part(part);
                self.word(&access, 4, spare)?;
                access.immediate = access.immediate.wrapping_add(4);
            }
        } else {
            self.word(&access, row.access_bytes.into(), spare)?;
        }
        if borrows { self.packet(&[Inst::new(A2_tfrcrr, [spare, STASH], 0)]) } else { Ok(()) }
    }
}

/// Makes the accesses that a packet skipped for being misaligned, and jumps back to the next one.
pub fn detour(
    function: &Function,
    jump: InstId,
    back: i32,
    out: &mut dyn FnMut(&[u8]) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let (members, _) = packet_around(function, jump).ok_or(Failure::Unencodable)?;
    let skipped = Condition::of(&function[jump]).map(Condition::opposite);
    let mut code = Detour { back, out };
    for mut member in members {
        if let Some(plain) = unpredicated_access(member.opcode)
            && Condition::of(&member) == skipped
        {
            member.opcode = plain;
            code.access(member)?;
        }
    }
    code.packet(&[Inst::new(J2_jump, [], 0)])
}
