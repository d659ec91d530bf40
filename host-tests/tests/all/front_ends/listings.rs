use host_tests::Tool;
use thimble_core::workstation::Listing;
use thimble_core::{Builder, Compiler, Level, Pass};

use super::{UNARY, checking, compiled, recurrence, targets};

fn mir(listing: &Listing, after: Pass) -> String {
    let mut text = String::new();
    listing.write_mir(after, &mut text).unwrap();
    text
}

fn square(builder: &mut Builder) {
    builder.data(b"some data");
    let x = builder.parameter(0);
    builder.set_position(17);
    let square = builder.mul(x, x);
    builder.set_position(18);
    builder.ret(Some(square));
}

const MULTIPLIES: [&str; 4] = ["mul", "mulw", "mul", "mpyi"];

#[test]
fn assembly_and_mir_show_the_function_at_each_stage() {
    for (target, multiply) in targets().into_iter().zip(MULTIPLIES) {
        for level in [Level::O0, Level::O1, Level::O2] {
            let mut compiler = Compiler::new(target, checking().level(level)).unwrap();
            let listing = compiler.list("a \"name\"", &UNARY, square).unwrap();
            let mut assembly = String::new();
            listing.write_assembly(&mut assembly).unwrap();
            let line = assembly.lines().find(|line| line.contains(multiply));
            assert!(line.is_some_and(|line| line.ends_with(" at 17")), "{assembly}");
            assert!(assembly.contains("\n\"a \\\"name\\\"\":\n"), "{assembly}");
            assert!(mir(&listing, Pass::Build).contains("G_MUL"));
            assert!(mir(&listing, Pass::Combine).contains("G_MUL"));
            assert!(!mir(&listing, Pass::InstructionSelect).contains("G_MUL"));
            assert!(mir(&listing, Pass::InstructionSelect).contains("%"));
            assert!(mir(&listing, Pass::Emit).contains("body:"));
        }
    }
}

#[test]
fn a_listing_has_the_bytes_that_compiling_gives_and_every_region() {
    for target in targets() {
        let mut compiler = Compiler::new(target, checking().arena_bytes(16 << 10)).unwrap();
        let front_end = |builder: &mut Builder| recurrence(builder, 300, 2);
        let bytes = compiled(&mut compiler, &UNARY, front_end, |it| it.bytes().to_vec()).unwrap();
        let regions = compiler.statistics().regions;
        let listing = compiler.list("long", &UNARY, front_end).unwrap();
        assert_eq!(listing.bytes(), bytes);
        assert!(regions > 1);
        assert!(mir(&listing, Pass::Build).contains(&format!("long.region{}", regions - 1)));
    }
}

#[test]
fn a_disassembler_reads_the_object_and_keeps_out_of_its_data() {
    for (target, multiply) in targets().into_iter().zip(MULTIPLIES) {
        let Some(mut objdump) = host_tests::tool(Tool::LLVM_OBJDUMP) else { return };
        let listing = Compiler::new(target, checking()).unwrap().list("square", &UNARY, square);
        let object = thimble_targets::object_file(&listing.unwrap()).unwrap();
        let output = host_tests::run_with_input(objdump.args(["-d", "-"]), &object);
        let text = String::from_utf8(output.stdout).unwrap();
        let (_, code) = text.split_once("<square>:").unwrap_or_else(|| panic!("{text}"));
        assert!(code.contains(multiply) && !text.contains("unknown"), "{text}");
    }
}
