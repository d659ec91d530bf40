//! Faults that no text can spell, the verifier's memory, and its promise never to panic.

use thimble_cli::board::Architecture;
use thimble_core::analysis::{Graph, Intervals};
use thimble_core::arena::Arena;
use thimble_core::compiler::pipeline::{Need, STAGES};
use thimble_core::ir::generic::{COPY, PHI};
use thimble_core::ir::{Block, ClassId, Form, Function, InstId, Opcode, Place, Reg};
use thimble_core::verifier::{self, Rule, verify, verify_intervals};
use thimble_core::{Compiler, Level, Options, Pass, Report, text};
use thimble_protocol::generator::random::Random;

use super::{apply, crowded_loop, ids, target, with_function};

const DIAMOND: &str = "
name: diamond
stack: [ { id: 0, type: spill-slot, size: 4 } ]
body: |
  bb.0:
    %0:gpr = COPY $x10
    %1:gpr = LW %stack.0, 0
    BEQ %0, $x0, %bb.2
  bb.1:
    %2:gpr = ADDI %0, 1
  bb.2:
    %3:gpr = PHI %1, %bb.0, %2, %bb.1
    $x10 = ADD %3, %0
    PseudoRET implicit $x10
";

fn rules(report: &Report) -> Vec<Rule> {
    report.faults().iter().map(|fault| fault.rule).collect()
}

fn report_on(function: &Function, arena: &mut Arena) -> Report {
    let mut report = Report::new();
    let verdict = verify(
        function,
        super::target_of(function).backend(),
        arena,
        Pass::MachineCse,
        &mut report,
    );
    assert_eq!(verdict.is_ok(), report.is_empty());
    report
}

fn phi(function: &Function) -> InstId {
    ids(function).into_iter().find(|&id| function[id].opcode == PHI).unwrap()
}

type Damage = fn(&mut Function, &[InstId]);

const DAMAGED_TABLES: [(Rule, Damage); 12] = [
    (Rule::NoBlocks, |function, _| function.blocks.clear()),
    (Rule::BrokenBlock, |function, _| function.blocks[1].end = function.end(Block(2))),
    (Rule::UnknownOpcode, |function, ids| function[ids[1]].opcode = Opcode(9999)),
    (Rule::BrokenList, |function, _| function.pool.truncate(1)),
    (Rule::UnknownBlock, |function, ids| {
        function[ids[2]] = function[ids[2]].with_place(Place::Block(Block(3)));
    }),
    (Rule::UnknownRegister, |function, ids| function[ids[3]].slots[1] = Reg::from_index(4)),
    (Rule::StaleDefinition, |function, ids| function.registers[2].definition = ids[0]),
    (Rule::VirtualAfterAllocation, |function, _| {
        function.remove(phi(function));
        function.form = Form::Physical;
    }),
    (Rule::WrongForm, |function, _| function.form = Form::Virtual),
    (Rule::MissingClass, |function, _| function.registers[0].class = ClassId::NONE),
    (Rule::OutsideFrame, |function, _| function.frame.local_bytes = 0),
    (Rule::ObjectAfterFrame, |function, ids| {
        [0, 2, 3, 4, 5].into_iter().for_each(|position| function.remove(ids[position]));
        function[ids[1]].slots[0] = function.pool[2].register;
        function.form = Form::Framed;
    }),
];

#[test]
fn damaged_tables_are_named() {
    for (rule, damage) in DAMAGED_TABLES {
        with_function(Architecture::Riscv32, DIAMOND, |function, arena| {
            assert_eq!(rules(&report_on(function, arena)), []);
            damage(function, &ids(function));
            assert_eq!(rules(&report_on(function, arena)).first(), Some(&rule));
        });
    }
}

/// Each takes the intervals of `%0` and `%1`, as the index of the first segment of each.
type IntervalDamage = fn(&mut Intervals, usize, usize);

const DAMAGED_INTERVALS: [(Rule, IntervalDamage); 6] = [
    (Rule::SegmentsOutOfOrder, |all, first, _| all.segments[first].next = first as u16),
    (Rule::NotLiveAtUse, |all, first, _| all.segments[first].end -= 1),
    (Rule::NoValueAtDefinition, |all, first, _| all.segments[first].value += 1),
    (Rule::SegmentTooLong, |all, first, _| all.segments[first].end += 1),
    (Rule::NotLiveOut, |all, _, joined| all.segments[joined].end -= 1),
    (Rule::OtherValueLiveOut, |all, _, joined| {
        let mut last = joined;
        while all.segments[last].next != Intervals::END {
            last = all.segments[last].next.into();
        }
        all.segments[last].value = all.segments[joined].value;
    }),
];

#[test]
fn damaged_intervals_are_named_with_their_range_and_value() {
    const JOINED: &str = "
name: joined
body: |
  bb.0:
    %0:gpr = COPY $x10
    %1:gpr = ADDI %0, 2
    BEQ %0, $x0, %bb.2
  bb.1:
    %1:gpr = ADDI %0, 1
  bb.2:
    $x10 = ADD %1, %0
    PseudoRET implicit $x10
";
    for (rule, damage) in DAMAGED_INTERVALS {
        with_function(Architecture::Riscv32, JOINED, |function, arena| {
            let graph = Graph::new(function, arena).unwrap();
            let mut all = Intervals::of_all(function, &graph, arena).unwrap();
            let mut report = Report::new();
            let target = super::target_of(function);
            let mut verify = |all: &Intervals| {
                verify_intervals(
                    function,
                    target.backend(),
                    all,
                    arena,
                    Pass::CopyHoisting,
                    &mut report,
                )
            };
            verify(&all).unwrap();
            let [first, joined] = [all.lives[0].first.into(), all.lives[1].first.into()];
            damage(&mut all, first, joined);
            verify(&all).unwrap_err();
            assert!(rules(&report).contains(&rule), "{rule:?}: {report}");
            if rule == Rule::NotLiveOut {
                let wanted = "out of a predecessor: bb.2, %1, from bb.0, range [6,7), value 6";
                assert!(report.to_string().contains(wanted), "{report}");
            }
        });
    }
}

#[test]
fn every_rule_has_a_test() {
    let folder = host_tests::checkout_dir().join("host-tests/files/verifier");
    let files = std::fs::read_dir(folder).unwrap();
    let text: String =
        files.map(|it| std::fs::read_to_string(it.unwrap().path()).unwrap()).collect();
    let in_code = DAMAGED_TABLES.iter().map(|it| it.0).chain(DAMAGED_INTERVALS.map(|it| it.0));
    let in_code: Vec<_> = in_code.collect();
    let is_tested = |rule: &&Rule| in_code.contains(rule) || text.contains(&format!("#> - {rule}"));
    assert_eq!(
        Rule::ALL.iter().filter(|rule| !is_tested(rule)).collect::<Vec<_>>(),
        [&Rule::NoBlocks; 0]
    );
}

#[test]
fn a_report_counts_the_faults_that_it_has_no_room_for() {
    let reads: String = (11..21).map(|n| format!("    $x10 = ADDI $x{n}, 1\n")).collect();
    let mir = format!("name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{reads}");
    with_function(Architecture::Riscv32, &mir, |function, arena| {
        let mut report = report_on(function, arena);
        report.function = Some(7);
        let text = report.to_string();
        let lines: Vec<_> = text.lines().collect();
        assert_eq!(lines[0], "10 faults in function 7 after machine-cse");
        let second = "bb.0, instruction 1 (ADDI), $x12, range [0,2), value 0";
        assert_eq!(lines[2], format!("- an undefined physical register is read: {second}"));
        assert_eq!(lines[9..], ["- and 2 more"]);
    });
}

/// Runs `inspect` on the function before each pass of `-O1`.
fn at_each_stage(architecture: Architecture, inspect: &mut dyn FnMut(&mut Function, &mut Arena)) {
    with_function(architecture, &crowded_loop(40), |function, arena| {
        for stage in STAGES.iter().filter(|stage| stage.need != Need::OnlyQuick) {
            inspect(function, arena);
            apply(stage.pass, function, arena);
        }
        inspect(function, arena);
    });
}

#[test]
fn the_stated_scratch_is_enough_and_less_is_no_error() {
    at_each_stage(Architecture::Riscv32, &mut |function, arena| {
        function.optimising = false;
        let bound = verifier::scratch_bytes(function.blocks.len(), function.registers.len());
        for (left, is_complete) in [(bound.next_multiple_of(8), true), (0, false)] {
            let mut scope = arena.scope();
            scope.list::<u8>(scope.free_bytes() - left).unwrap();
            let report = report_on(function, &mut scope);
            assert_eq!((report.len(), report.skipped_checks == 0), (0, is_complete), "{report}");
        }
        function.optimising = true;
    });
}

/// The smallest arenas make the compiler step down or give up, and it must do so in the same way.
#[test]
fn switching_it_on_changes_no_output() {
    let target = target(Architecture::Riscv32);
    let file = text::read(&target, crowded_loop(16).as_bytes()).unwrap();
    let mut compiled = 0;
    for (pages, level) in
        (1..8).flat_map(|pages| [Level::O0, Level::O1, Level::O2].map(|level| (pages, level)))
    {
        let [plain, verified] = [false, true].map(|verify_each| {
            let options = Options::new().arena_bytes(4096 * pages).level(level);
            let mut compiler = Compiler::new(target, options.verify_each(verify_each)).unwrap();
            let mut code = vec![0; 4096];
            let outcome = file.compile(&mut compiler, &mut code).map_err(|it| it.to_string());
            outcome.map(|_| (code, compiler.statistics().retries))
        });
        assert_eq!(plain, verified, "{pages} pages at {level:?}");
        compiled += usize::from(plain.is_ok());
    }
    assert!((3..21).contains(&compiled), "{compiled}");
}

#[test]
fn a_use_is_checked_in_whichever_batch_its_register_falls() {
    let count = 300;
    for faulty in [0, 31, 32, 150, count - 1] {
        let define = |n| format!("    %{n}:gpr = ADDI $x0, 1\n");
        let early: String = (0..count).filter(|&n| n != faulty).map(define).collect();
        let reads: String = (0..count).map(|n| format!("    SW %{n}, $x2, 0\n")).collect();
        let empty: String = (2..40).map(|n| format!("  bb.{n}:\n")).collect();
        let late = define(faulty);
        let mir = format!(
            "name: f\nbody: |\n  bb.0:\n{early}    BEQ $x10, $x0, %bb.40\n  bb.1:\n{late}{empty}  bb.40:\n{reads}"
        );
        with_function(Architecture::Riscv32, &mir, |function, arena| {
            let report = report_on(function, arena);
            assert_eq!(rules(&report), [Rule::NotDominated]);
            assert_eq!(report.faults()[0].register, Reg::from_index(faulty));
        });
    }
}

#[test]
fn no_damage_to_an_instruction_makes_it_panic() {
    let mut source = Random::new(1);
    let mut random = || source.word() as u32;
    let (mut tried, mut rejected) = (0, 0);
    for architecture in Architecture::ALL {
        at_each_stage(architecture, &mut |function, arena| {
            let ids = ids(function);
            let rows = function.target.machine.rows.len() as u32;
            for _ in 0..40 {
                let [id, other] = [(); 2].map(|()| ids[random() as usize % ids.len()]);
                let (sound, other, slot) = (function[id], function[other], random() as usize % 4);
                let inst = &mut function[id];
                match random() % 7 {
                    0 => inst.opcode = Opcode((random() % (rows + 2)) as u16),
                    1 => inst.opcode = COPY,
                    2 => inst.slots[slot] = Reg(random() as u16),
                    3 => inst.slots[slot] = other.slots[random() as usize % 4],
                    4 => inst.marks ^= 1 << (random() % 16),
                    5 => inst.immediate = random() as i32 >> (random() % 32),
                    _ => (inst.opcode, inst.slots) = (other.opcode, other.slots),
                }
                tried += 1;
                rejected += usize::from(!report_on(function, arena).to_string().starts_with('0'));
                function[id] = sound;
            }
        });
    }
    assert!(rejected > tried / 3, "only {rejected} of {tried} were rejected");
}
