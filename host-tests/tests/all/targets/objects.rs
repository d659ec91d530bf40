//! ELF objects: data among the code is aligned, and mapping symbols tell it from instructions.

use std::ops::Range;
use std::sync::LazyLock;

use host_tests::workloads;
use object::{Object as _, ObjectSection, ObjectSymbol};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::device::Device;
use thimble_cli::elf::object_file;
use thimble_cli::input::{Input, assemble};
use thimble_cli::inspect::{Survey, View, render};

pub static WORKLOADS: LazyLock<Vec<(&str, Input)>> = LazyLock::new(|| {
    let read = |it: workloads::Workload| (it.name, Input::read(&it.wasm().unwrap()).unwrap());
    workloads::MAIN.map(read).into()
});

pub fn device(architecture: Architecture, features: &str) -> Device {
    Device::new(Board::new(architecture).with_features(features).unwrap()).unwrap()
}

/// What a reader of the object file sees.
pub struct Object {
    pub text: Vec<u8>,
    /// From each `$x` to the next `$d`.
    code: Vec<Range<usize>>,
}

impl Object {
    pub fn compile(device: &Device, input: &Input) -> Self {
        let bytes = object_file(&device.board, &Survey::take(device, input).unwrap()).unwrap();
        let file = object::File::parse(&*bytes).unwrap();
        let section = file.section_by_name(".text").unwrap();
        assert!(section.align() >= 8);
        let text = section.data().unwrap().to_vec();
        let mut marks: Vec<_> = (file.symbols())
            .filter(|symbol| matches!(symbol.name(), Ok("$d" | "$x")))
            .map(|symbol| (symbol.address() as usize, symbol.name() == Ok("$x")))
            .collect();
        marks.sort();
        assert_eq!(marks[0].0, 0);
        marks.push((text.len(), false));
        let code = marks.windows(2).filter(|two| two[0].1).map(|two| two[0].0..two[1].0).collect();
        Self { text, code }
    }

    /// The offset of each instruction, and the 32 bits that start there.
    pub fn instructions(&self, length: fn(u8) -> usize) -> Vec<(usize, u32)> {
        let mut all = Vec::new();
        for Range { mut start, end } in self.code.iter().cloned() {
            while start < end {
                let bytes = &self.text[start..start + length(self.text[start])];
                all.push((start, bytes.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte))));
                start += bytes.len();
            }
            assert_eq!(start, end, "an instruction runs into data");
        }
        all
    }

    fn assert_data(&self, name: &str, offset: usize, size: usize) {
        assert!(offset.is_multiple_of(size), "{name}: {size} bytes at {offset:#x}");
        let overlaps = |code: &Range<usize>| code.start < offset + size && offset < code.end;
        assert!(!self.code.iter().any(overlaps), "{name}: the data at {offset:#x} has no `$d`");
    }
}

fn literals() -> (&'static str, Input) {
    let wasm = assemble(include_str!("aarch64/double-literals.wat")).unwrap();
    ("double-literals", Input::Wasm(wasm))
}

/// A function that is not sandboxed keeps its helper's address beside its code.
fn with_helper() -> (&'static str, Input) {
    let text = "---
name: remainder
body: |
  bb.0:
    liveins: $x10, $x11
    %0:_(s32) = COPY $x10
    %1:_(s32) = COPY $x11
    %2:_(s32) = G_UREM %0, %1
    $x10 = COPY %2
    PseudoRET implicit $x10
...";
    ("remainder", Input::Mir(text.into()))
}

#[test]
fn aarch64_literals_tables_and_trap_codes_are_aligned_data() {
    /// The second instruction of the stub that every trap calls.
    const BR_X16: u32 = 0xd61f_0200;
    for features in ["", "-strict-align"] {
        // Doubles, singles, jump tables and trap codes.
        let mut seen = [0; 4];
        for (name, input) in WORKLOADS.iter().chain([&literals()]) {
            let object = Object::compile(&device(Architecture::Aarch64, features), input);
            for (offset, word) in object.instructions(|_| 4) {
                let at = |words: i32| offset.wrapping_add_signed(4 * words as isize);
                let (near, far) = (at((word << 8) as i32 >> 13), at((word << 6) as i32 >> 6));
                let (kind, data, size) = match word >> 24 {
                    0x5c => (0, near, 8),
                    0x1c => (1, near, 4),
                    0x10 => (2, near, 4),
                    0x94..=0x97 if object.text[far..][4..8] == BR_X16.to_le_bytes() => {
                        (3, at(1), 4)
                    }
                    _ => continue,
                };
                object.assert_data(name, data, size);
                seen[kind] += 1;
            }
        }
        assert!(!seen.contains(&0), "{features}: {seen:?}");
    }
}

/// How many loads and how many addresses name data, which must be aligned and marked.
fn check_risc_v(device: &Device, (name, input): &(&str, Input)) -> [usize; 2] {
    let object = Object::compile(device, input);
    let mut seen = [0; 2];
    for two in object.instructions(|first| if first & 3 == 3 { 4 } else { 2 }).windows(2) {
        let ((offset, upper), (_, lower)) = (two[0], two[1]);
        let (kind, size) = match (upper & 0x7f, lower & 0x7f) {
            (0x17, 0x03 | 0x07) => (0, 1 << (lower >> 12 & 3)),
            (0x17, 0x13) => (1, 4),
            _ => continue,
        };
        let distance = (upper & !0xfff) as i32 + (lower as i32 >> 20);
        object.assert_data(name, offset.wrapping_add_signed(distance as isize), size);
        seen[kind] += 1;
    }
    seen
}

#[test]
fn risc_v_literals_tables_and_helpers_addresses_are_aligned_data() {
    let rv64 = device(Architecture::Riscv64, "");
    let seen: Vec<_> = WORKLOADS.iter().map(|workload| check_risc_v(&rv64, workload)).collect();
    assert!(seen.iter().any(|it| it[0] > 0) && seen.iter().any(|it| it[1] > 0), "{seen:?}");
    assert_eq!(check_risc_v(&device(Architecture::Riscv32, "+d"), &literals())[0], 3);
    assert_eq!(check_risc_v(&device(Architecture::Riscv32, "-m"), &with_helper()), [0, 1]);
}

#[test]
fn printed_mir_keeps_its_literals() {
    let text = "---
name: pi
body: |
  bb.0:
    %0:_(s64) = G_FCONSTANT double 0x400921FB54442D18
    $RESULT = COPY %0
    RETURN implicit $RESULT
...";
    for (architecture, result, ret) in [
        (Architecture::Aarch64, "d0", "RET_ReallyLR"),
        (Architecture::Riscv64, "f10_d", "PseudoRET"),
    ] {
        let device = device(architecture, "");
        let input = Input::Mir(text.replace("RESULT", result).replace("RETURN", ret));
        let first = Survey::take(&device, &input).unwrap();
        assert!(first.compiled.code.starts_with(&std::f64::consts::PI.to_le_bytes()));
        let printed = Input::Mir(render(&device, &input, &first, View::Mir).unwrap());
        assert_eq!(Survey::take(&device, &printed).unwrap().compiled.code, first.compiled.code);
    }
}
