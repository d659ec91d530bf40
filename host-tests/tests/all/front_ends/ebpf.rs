//! The eBPF example, in the simulator and on the boards, against the same C on the workstation.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use ebpf_example::{HELPER, Program, Refusal, STACK_BYTES};
use host_tests::Tool;
use object::{Object, ObjectSection};
use thimble_cli::board::{Architecture, Board};
use thimble_cli::emulator::{self, DEFAULT_PATIENCE};
use thimble_cli::process::output_of;
use thimble_core::workstation::Simulator;
use thimble_core::{Options, Target};

use super::{checking, targets};

const SUM_BYTES: usize = 0x40;

/// A program's `.text`, a packet, and the result unless it must fault.
type Case = (Vec<u8>, Vec<u8>, Option<u64>);

fn frames() -> Vec<Vec<u8>> {
    let header =
        [0x45, 0, 0, 0x73, 0, 0, 0x40, 0, 0x40, 0x11, 0xb8, 0x61, 192, 168, 0, 1, 192, 168, 0, 199];
    let good = [&[2; 12][..], &[8, 0], &header, &[0, 9, 0x1f, 0x90, 0, 8, 0, 0]].concat();
    let mut damaged = good.clone();
    damaged[30] ^= 1;
    let noise = (1..=203u32).map(|index| (index.pow(3).wrapping_mul(0x9e37_79b1) >> 24) as u8);
    vec![good[..36].to_vec(), good, damaged, noise.collect()]
}

static CASES: LazyLock<Option<Vec<Case>>> = LazyLock::new(|| {
    let (folder, mut cases) = (tempfile::tempdir().unwrap(), Vec::new());
    let built = folder.path().join("built");
    for name in ["filter", "checksum", "flow", "lines", "arithmetic", "overrun"] {
        let source = host_tests::checkout_dir().join(format!("qemu/ebpf/programs/{name}.c"));
        output_of(Command::new("cc").arg(&source).arg("-o").arg(&built)).unwrap();
        let native = |packet: Vec<u8>| {
            let printed = host_tests::run_with_input(&mut Command::new(&built), &packet).stdout;
            (packet, Some(String::from_utf8(printed).unwrap().trim().parse().unwrap()))
        };
        let runs: Vec<_> = if name == "overrun" {
            let packet = |first| vec![first, 0, 0, 0, 5, 6, 7, 8, 9, 10, 11];
            vec![native(packet(4)), (packet(8), None), (packet(2), None), (packet(255), None)]
        } else {
            frames().into_iter().map(native).collect()
        };
        for version in ["-mcpu=v1", "-mcpu=v4"] {
            let mut clang = host_tests::tool(Tool::CLANG)?;
            clang.args(["--target=bpfel", version, "-O2", "-ffreestanding", "-c", "-o"]);
            output_of(clang.arg(&built).arg(&source)).unwrap();
            let object = fs::read(&built).unwrap();
            let file = object::File::parse(&*object).unwrap();
            let text = file.section_by_name(".text").unwrap().data().unwrap();
            cases.extend(
                runs.iter().map(|(packet, result)| (text.to_vec(), packet.clone(), *result)),
            );
        }
    }
    assert!(cases.iter().any(|case| case.2 == Some(8080)), "no frame passes the filter");
    Some(cases)
});

fn simulate(target: Target, options: Options, text: &[u8], packet: &[u8]) -> Option<u64> {
    let mut simulator = Simulator::new(target, options).unwrap();
    let bytes = [&[0; STACK_BYTES as usize], packet].concat();
    let start = simulator.allocate(&bytes).unwrap() + u64::from(STACK_BYTES);
    let fields = [packet.len() as u64, start].map(u64::to_le_bytes).concat();
    let machine = simulator.allocate(&fields).unwrap();
    simulator.define_host(SUM_BYTES, &HELPER, move |memory, arguments| {
        let bytes = memory
            .read(start.wrapping_add_signed((arguments[1] as i32).into()), arguments[2] as usize)?;
        Ok(bytes.iter().map(|&byte| u64::from(byte)).sum())
    });
    let program = Program::new(text, &[SUM_BYTES]).unwrap();
    let group =
        simulator.build_group(&program.signatures(), |member, it| program.translate(member, it));
    let result = simulator.call(group.unwrap()[0], &[machine]);
    (simulator.memory().read(machine + 4, 4).unwrap() == [0; 4]).then_some(result.unwrap())
}

#[test]
fn in_the_simulator() {
    for (text, packet, expected) in CASES.iter().flatten() {
        for (target, arena_bytes) in targets().into_iter().zip([64 << 10, 8 << 10].repeat(2)) {
            let result = simulate(target, checking().arena_bytes(arena_bytes), text, packet);
            assert_eq!(result, *expected, "{target:?} {packet:?}");
        }
    }
}

fn on_a_board(architecture: Architecture) {
    let board = Board::new(architecture);
    let image = crate::examples::image(&board, "ebpf");
    for (text, packet, expected) in CASES.iter().flatten() {
        let request = [&(text.len() as u32).to_le_bytes()[..], text, packet].concat();
        let boot = emulator::boot(&board, &image, &request, &[], DEFAULT_PATIENCE).unwrap();
        assert_eq!(boot.failure(), None);
        let expected = expected.map_or("fault".into(), |result| result.to_string());
        assert_eq!(boot.console.split_whitespace().next(), Some(&*expected), "{packet:?}");
    }
}

#[test]
fn on_riscv32() {
    on_a_board(Architecture::Riscv32);
}

#[test]
#[ignore = "in the long run"]
fn on_riscv64() {
    on_a_board(Architecture::Riscv64);
}

#[test]
fn on_aarch64() {
    on_a_board(Architecture::Aarch64);
}

#[test]
fn on_hexagon() {
    on_a_board(Architecture::Hexagon);
}

const EXIT: [u8; 8] = [0x95, 0, 0, 0, 0, 0, 0, 0];

#[test]
fn a_quotient_by_zero_is_zero_and_endless_recursion_faults() {
    let run = |words: &[[u8; 8]]| simulate(targets()[0], checking(), words.as_flattened(), &[]);
    let seven = [0xb7, 0, 0, 0, 7, 0, 0, 0];
    // The packet is empty, so `r2` is zero.
    assert_eq!(run(&[seven, [0x3f, 0x20, 0, 0, 0, 0, 0, 0], EXIT]), Some(0));
    assert_eq!(run(&[seven, [0x9f, 0x20, 0, 0, 0, 0, 0, 0], EXIT]), Some(7));
    assert_eq!(run(&[[0x85, 0x10, 0, 0, 255, 255, 255, 255], EXIT]), None);
}

#[test]
fn the_memory_ends_at_the_bottom_of_the_stack() {
    // `r0 = *(u8 *)(r1 + offset)`
    let run = |offset: i16| {
        let [low, high] = offset.to_le_bytes();
        simulate(
            targets()[1],
            checking(),
            [[0x71, 0x10, low, high, 0, 0, 0, 0], EXIT].as_flattened(),
            &[7],
        )
    };
    assert_eq!([-4097, -4096, 0, 1].map(run), [None, Some(0), Some(7), None]);
}

#[test]
fn a_faulty_program_is_refused_at_its_instruction() {
    let cases: [(&[[u8; 8]], _); 6] = [
        (&[], Refusal("is cut short", 0)),
        (&[[0x05, 0, 1, 0, 0, 0, 0, 0], EXIT], Refusal("leads to no instruction", 0)),
        (&[EXIT, [0xb7, 0, 0, 0, 0, 0, 0, 0]], Refusal("runs off the end of its function", 1)),
        (&[[0xb7, 10, 0, 0, 0, 0, 0, 0], EXIT], Refusal("changes the frame pointer", 0)),
        (
            &[[0x85, 0x10, 0, 0, 1, 0, 0, 0], [0x05, 0, 0, 0, 0, 0, 0, 0], EXIT],
            Refusal("jumps out of its function", 1),
        ),
        (
            &[[0x85, 0, 0, 0, 2, 0, 0, 0], EXIT],
            Refusal("is not supported, or calls an unknown helper", 0),
        ),
    ];
    for (words, expected) in cases {
        assert_eq!(Program::new(words.as_flattened(), &[SUM_BYTES]).err(), Some(expected));
    }
}
