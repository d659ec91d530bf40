//! RISC-V's rows, sequences and options.

use host_tests::rows::{self, Case, opcode};
use thimble_core::Target;
use thimble_core::ir::{Bank, Inst, Opcode, Place, Reg, View, flag, generic};
use thimble_core::target::{Encoding, Stub};
use thimble_targets::OptionError;
use thimble_targets::riscv::{FloatAbi, RiscV};

const RV32_ALL: &[&str] = &["-triple=riscv32", "-mattr=+m,+a,+c,+f,+d,+zba,+zbb"];
const RV64_ALL: &[&str] = &["-triple=riscv64", "-mattr=+m,+a,+c,+f,+d,+zba,+zbb"];
const RV32_PLAIN: &[&str] = &["-triple=riscv32"];
const RV64_PLAIN: &[&str] = &["-triple=riscv64"];
const NEAR_BYTES: i32 = 1 << 20;

fn variants() -> [(Target, &'static [&'static str]); 4] {
    let all = |options: RiscV| options.d(true).zba(true).zbb(true).into();
    let plain = |options: RiscV| options.m(false).a(false).c(false).f(false).into();
    [
        (all(RiscV::rv32imac()), RV32_ALL),
        (all(RiscV::rv64gc()), RV64_ALL),
        (plain(RiscV::rv32imac()), RV32_PLAIN),
        (plain(RiscV::rv64gc()), RV64_PLAIN),
    ]
}

fn x(unit: u8) -> Reg {
    Reg::physical(Bank::General, View::Whole, unit)
}

fn on_units(target: &Target, opcode: Opcode, units: [u8; 4], immediate: i32) -> Inst {
    let row = target.machine.rows[opcode.index()];
    let mut inst = Inst::new(opcode, [], immediate);
    for (slot, &unit) in units.iter().enumerate().take(row.registers.into()) {
        inst.slots[slot] = target.machine.classes[usize::from(row.classes[slot].0)].register(unit);
    }
    inst
}

/// Every single bit, and the numbers on each side of every field's ends.
fn edges(bits: u32) -> Vec<i32> {
    let around = |bit: u32| [0, 1, 4, 8, 16].map(|less| (1 << bit) - less);
    let mut edges: Vec<_> = (0..=bits).flat_map(around).collect();
    edges.extend((0..=bits).flat_map(|bit| [-1 << bit, (-1 << bit) - 1]));
    edges.sort_unstable();
    edges.dedup();
    edges
}

/// Operands that every compressed form accepts or just misses.
const UNITS: [[u8; 4]; 16] = [
    [8, 8, 15, 9],
    [15, 15, 8, 0],
    [9, 14, 9, 31],
    [8, 15, 10, 1],
    [7, 7, 8, 8],
    [16, 16, 15, 15],
    [15, 16, 15, 7],
    [8, 8, 16, 16],
    [31, 31, 1, 2],
    [2, 2, 31, 3],
    [10, 2, 0, 4],
    [21, 2, 21, 5],
    [11, 0, 22, 6],
    [0, 12, 0, 10],
    [0, 2, 13, 11],
    [1, 0, 0, 12],
];

/// LLVM compresses a branch only if its place is a bare symbol.
fn to_symbol(target: &Target, inst: Inst, distance: i32) -> Case {
    let (case, place) = (Case::new(inst).at(distance), format!("HERE{distance:+}"));
    // It would also exchange these operands, in compressing and then relaxing again.
    if inst.slots[0] == x(0) && inst.slots[1] != Reg::NONE && !(-256..256).contains(&distance) {
        return case;
    }
    let text = rows::spell(target, &case).replace(&place, "HERE_place");
    case.expecting(format!(".set HERE_place, {place}; {text}"))
}

fn row_cases(target: &Target) -> Vec<Case> {
    let spellings = target.machine.syntax.expect("the text feature is on").instructions;
    let mut cases = Vec::new();
    for (index, spelling) in (generic::COUNT..).zip(spellings) {
        let (row, name) = (target.machine.rows[index], spelling.name);
        let with = |units, immediate| on_units(target, Opcode(index as u16), units, immediate);
        for units in UNITS {
            let numbers = match name {
                _ if row.has(flag::PSEUDO) => vec![],
                "LUI" => edges(20).into_iter().chain([0xf_ffe0, 0xf_ffdf]).collect(),
                "PseudoExtractF64" if units[0] != 2 => vec![0, 32],
                "PseudoExtractF64" => vec![],
                _ if name.contains("AtomicUpdate") => {
                    let additions = [0, 1, 2, 3, 7].map(|ordering| ordering | 1 << 4);
                    [0, 3, 4, 5, 6, 7, 8, 9]
                        .map(|update| update << 4)
                        .into_iter()
                        .chain(additions)
                        .collect()
                }
                _ if name.contains("CompareAndSwap") && units.contains(&31) => vec![],
                _ if name.contains("CompareAndSwap") => vec![0, 1, 2, 3, 7],
                _ if name.contains("MoveIf") => {
                    let tied = [units[0], units[0], units[2], units[3]];
                    let skips = (0..6).flat_map(|branch| [1, 6, 11, 12].map(|at| branch << 4 | at));
                    let usable = skips.filter(|_| units[0] != 0);
                    cases.extend(usable.map(|skip| Case::new(with(tied, skip))));
                    continue;
                }
                _ if spelling.operands == "w" => {
                    let wide = |value: i32| with(units, 0).with_wide(value.into());
                    let values = [0, -1, 2048, -2049, 0x1234_5678, i32::MIN, 0x7fff_f800];
                    let usable = values.into_iter().filter(|_| units[0] != 0);
                    cases.extend(usable.map(|value| Case::new(wide(value))));
                    continue;
                }
                // They have fixed operands, and call this far into the shared routines.
                "SharedLW" | "SharedSW" | "SharedLD" | "SharedSD" => {
                    let units = if row.defs == 2 { [16, 1, 17, 0] } else { [1, 16, 17, 0] };
                    let routines = ["SharedLW", "SharedSW", "SharedLD", "SharedSD"];
                    let offset = routines.iter().zip([0, 60, 108, 216]).find(|it| *it.0 == name);
                    let text = format!("jal HERE-4096+{}", offset.unwrap().1);
                    let exists = u32::from(row.access_bytes) <= target.pointer_bytes();
                    cases.extend(
                        exists.then(|| Case::new(with(units, 0)).at(-4096).expecting(text)),
                    );
                    continue;
                }
                _ if row.has(flag::DETOURS) => {
                    let usable =
                        [0, 1, 8, -2048, 2047, 2048].into_iter().filter(|_| units[1] != 31);
                    for (offset, distance) in usable.zip([12, 4094, 256, 2048, 4096, 16]) {
                        cases.push(Case::new(with(units, offset)).at(distance));
                    }
                    continue;
                }
                _ if row.has(flag::PLACE) => {
                    // The distances past these change form, and have a test of their own.
                    let reach = if row.registers == 2 { 4096 } else { NEAR_BYTES };
                    let reached =
                        |distance: &i32| distance % 2 == 0 && (-reach..reach).contains(distance);
                    let distances = edges(20).into_iter().chain([254, 2046, 4094]).filter(reached);
                    cases.extend(
                        distances.map(|distance| to_symbol(target, with(units, 0), distance)),
                    );
                    continue;
                }
                _ if spelling.assembly.contains("{rm}") => (0..8).collect(),
                _ if spelling.assembly.contains("{i}") => edges(11),
                _ => vec![0],
            };
            cases.extend(numbers.into_iter().map(|number| Case::new(with(units, number))));
        }
    }
    cases
}

#[test]
fn every_row_is_encoded_or_refused_as_llvm_does() {
    let mut covered = Vec::new();
    for (target, arguments) in variants() {
        let (encoded, refused): (Vec<_>, Vec<_>) =
            row_cases(&target).into_iter().partition(|case| rows::encode(&target, case).is_ok());
        rows::compare(&target, arguments, &encoded);
        // These two have one spelling, and a row for each width.
        let spelled = refused.iter().map(|case| rows::spell(&target, case));
        let lines = spelled.filter(|line| !line.starts_with("zext.h") && !line.starts_with("rev8"));
        // LLVM expands these where their extension is missing.
        let lines = lines.filter(|line| !line.starts_with("sext."));
        rows::assert_refused(arguments, &lines.collect::<Vec<_>>());
        covered.extend(encoded);
    }
    rows::assert_covers(&variants()[0].0, &covered);
}

#[test]
fn branches_out_of_reach_skip_over_a_jump() {
    let pairs = [("BEQ", "bne"), ("BNE", "beq"), ("BLT", "bge"), ("BGE", "blt")];
    for (target, arguments) in variants() {
        let mut cases = Vec::new();
        for (name, opposite) in pairs.into_iter().chain([("BLTU", "bgeu"), ("BGEU", "bltu")]) {
            for (right, right_name) in [(0, "zero"), (5, "t0")] {
                let branch = Inst::new(opcode(&target, name), [x(10), x(right)], 0);
                for distance in [4096, -4098, NEAR_BYTES - 2, 4 - NEAR_BYTES, 1 << 28, -1 << 28] {
                    let jump = if distance.abs() <= NEAR_BYTES {
                        format!("j HERE{distance:+}")
                    } else {
                        far_jump("t6", "zero", distance)
                    };
                    let text = format!("{opposite} a0, {right_name}, 1f; {jump}; 1:");
                    cases.push(Case::new(branch).at(distance).expecting(text));
                }
            }
        }
        rows::compare(&target, arguments, &cases);
    }
}

fn far_jump(through: &str, link: &str, distance: i32) -> String {
    format!(
        "2: auipc {through}, %pcrel_hi(HERE{distance:+}); jalr {link}, %pcrel_lo(2b)({through})"
    )
}

#[test]
fn relinking_sets_the_distance_and_gives_the_old_one() {
    let target: Target = RiscV::rv32imac().into();
    let mut cases = Vec::new();
    for (name, place, link, through) in
        [("PseudoBR", Place::Label(1), "zero", "t6"), ("PseudoCALL", Place::Symbol(1), "ra", "ra")]
    {
        for far in [false, true] {
            let inst = Inst::new(opcode(&target, name), [], 0).with_place(place);
            let mut bytes = rows::encode(&target, &Case { far, ..Case::new(inst) }).unwrap();
            let mut old = 0;
            for distance in edges(28).into_iter().filter(|distance| distance % 2 == 0) {
                let reaches = far || (-NEAR_BYTES..NEAR_BYTES).contains(&distance);
                let given = (target.backend().encoder.relink)(&mut bytes, far, distance);
                assert_eq!(given, reaches.then_some(old), "{name} to {distance}");
                old = if reaches { distance } else { old };
                let near = format!("jal {link}, HERE{old:+}");
                let text = if far { far_jump(through, link, old) } else { near };
                cases.push((text, Ok(bytes.clone())));
            }
        }
    }
    rows::compare_bytes(RV32_PLAIN, cases);
}

#[test]
fn stubs_are_what_they_say() {
    for (target, arguments) in variants() {
        let (size, next) = if target.pointer_bytes() == 4 { ('w', 4) } else { ('d', 8) };
        let entry = |access| format!("{access}{size} sp, 0(s11); {access}{size} ra, {next}(s11)");
        let call = |word| format!("l{size} t6, {}(s11); jalr t6", word * next);
        let shortest_call = if arguments == RV32_ALL { "c.jal" } else { "jal" };
        let stubs = [
            (Stub::Enter, format!("{}; jr a1", entry('s'))),
            (Stub::Unwind, format!("l{size} t6, {}(s11); jr t6", 10 * next)),
            (
                Stub::Leave,
                format!("mv a0, ra; mv a2, sp; mv a3, s11; {}; {}; ret", call(8), entry('l')),
            ),
            (Stub::KeepLink, "mv a1, ra".into()),
            (Stub::Pause, format!("s{size} ra, {}(s11); {}", 12 * next, call(11))),
            (Stub::Trap(-2048), format!("{shortest_call} HERE-2048")),
            (Stub::Trap(-2050), "jal HERE-2050".into()),
            (Stub::Trap(-NEAR_BYTES - 2), far_jump("ra", "ra", -NEAR_BYTES - 2)),
            (Stub::Halt, "ebreak".into()),
        ];
        let encode = |(stub, text)| {
            let mut bytes = Encoding::new();
            (target.backend().encoder.stub)(&target, stub, &mut bytes);
            (text, Ok(bytes.to_vec()))
        };
        rows::compare_bytes(arguments, stubs.map(encode).into());
    }
}

/// Runs the few RV64 instructions that build a constant, and gives `a0` or the last float made.
fn evaluate(code: &[u8]) -> i64 {
    let mut registers = [0i64; 32];
    for word in code.chunks(4).map(|bytes| i32::from_le_bytes(bytes.try_into().unwrap())) {
        let register = |position: i32| registers[(word >> position & 31) as usize];
        let (first, immediate) = (register(15), i64::from(word >> 20));
        registers[(word >> 7 & 31) as usize] = match (word & 0x7f, word >> 12 & 7) {
            (0x37, _) => (word & !0xfff).into(),
            (0x13, 0) => first.wrapping_add(immediate),
            (0x13, 1) => first << immediate,
            (0x13, 5) => (first as u64 >> immediate) as i64,
            (0x1b, 0) => (first.wrapping_add(immediate) as i32).into(),
            (0x33, 0) => first.wrapping_add(register(20)),
            (0x53, 0) => first,
            _ => panic!("{word:08x} does not build constants"),
        };
    }
    registers[10]
}

#[test]
fn wide_constants_have_their_value() {
    let target: Target = RiscV::rv64gc().c(false).into();
    let seeds = [1, 0x7ff, 0x800, 0x7fff_f800, 0xffff_ffff, 0x1234_5678_9abc_def1, i64::MAX];
    let shifted = seeds.into_iter().flat_map(|seed| (0..64).map(move |by| seed.rotate_left(by)));
    for value in shifted.flat_map(|value| [value, !value, value ^ 0x800]) {
        for (name, longest) in [("PseudoMovImm", 6), ("PseudoFloatImm_D", 9)] {
            let inst = on_units(&target, opcode(&target, name), [10; 4], 0).with_wide(value);
            let code = rows::encode(&target, &Case::new(inst)).unwrap();
            assert_eq!(evaluate(&code), value, "{name} {value:#x}");
            assert!(code.len() <= 4 * longest, "{name} {value:#x} takes {} bytes", code.len());
        }
    }
}

#[test]
fn no_indirect_jump_or_call_looks_like_a_return() {
    for (target, arguments) in variants() {
        let mut cases = Vec::new();
        for (name, jump) in [("PseudoCALLIndirect", "jalr"), ("PseudoBRIND", "jr")] {
            let through = |unit| Case::new(Inst::new(opcode(&target, name), [x(unit)], 0));
            cases.push(through(1).expecting(format!("mv t6, ra; {jump} t6")));
            cases.push(through(5).expecting(format!("mv t6, t0; {jump} t6")));
            cases.push(through(6).expecting(format!("{jump} t1")));
        }
        rows::compare(&target, arguments, &cases);
    }
}

#[test]
fn options_are_checked() {
    let options = RiscV::rv32imac();
    assert_eq!(options.feature("v", true).err(), Some(OptionError::UnknownFeature));
    assert_eq!(options.reserve(32).err(), Some(OptionError::NoSuchRegister));
    for number in [0, 1, 2, 10, 17, 25, 26, 27, 31] {
        assert_eq!(options.reserve(number).err(), Some(OptionError::RegisterInUse));
    }
    assert!(Target::from(options.reserve(9).unwrap()).reserved.touches(x(9)));
    assert!(!Target::from(options).reserved.touches(x(9)));
}

#[test]
fn float_registers_survive_calls_only_where_the_convention_covers_them() {
    let kept = Reg::physical(Bank::Second, View::Whole, 8);
    let base = RiscV::rv32imac();
    for (options, float_bytes, survives) in [
        (base.f(true), 0, false),
        (base.float_abi(FloatAbi::Single), 4, true),
        (base.float_abi(FloatAbi::Single).d(true), 4, false),
        (RiscV::rv64gc(), 8, true),
        (RiscV::rv64gc().d(false), 4, true),
    ] {
        let target = Target::from(options);
        assert_eq!(target.abi.float_bytes, float_bytes);
        assert_eq!(target.call_clobbered.touches(kept), !survives);
        assert_eq!(target.saved.touches(kept), float_bytes != 0);
    }
}
