//! The yardsticks: each module through `wasm2c` and `clang -O2`, with a check on every access, and the
//! signal kernels straight through `clang -O3`.

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use host_tests::Tool;
use thimble_cli::board::Board;
use thimble_cli::process::output_of;
use thimble_cli::setup::announce;

use crate::images::{self, Figures, build_folder, package_folder};
use crate::program::Program;

const RECIPE: [&str; 4] = [
    include_str!("checked.rs"),
    include_str!("../checked/accesses.h"),
    include_str!("../checked/wasm-rt.h"),
    include_str!("../images/src/bin/checked.rs"),
];

/// wasm2c defines its loads and stores here, so ours must be in place by then.
const FIRST_ACCESS: &str = "\nDEFINE_LOAD(i32_load,";

#[derive(Clone, Copy, Debug, Hash)]
pub enum Yardstick {
    Checked,
    /// Only for programs in C.
    Native,
    /// The same, where clang may vectorise.
    Vectorised,
}

pub fn measure(board: &Board, programs: &[Program], yardstick: Yardstick) -> Result<Vec<Figures>> {
    let version = output_of(Tool::CLANG.command()?.arg("--version"))?;
    let mut image = None;
    let measure_one = |(position, program)| {
        let figures = images::cached((RECIPE, board, &version, yardstick), program, || {
            let image = match &mut image {
                Some(image) => image,
                none => none.insert(build_image(board, programs, yardstick)?),
            };
            images::run(board, image, program, position)
        })?;
        figures.checked(program, "LLVM")
    };
    (0..).zip(programs).map(measure_one).collect()
}

fn build_image(board: &Board, programs: &[Program], yardstick: Yardstick) -> Result<PathBuf> {
    announce(&format!("compiling the workloads with clang for {board}"));
    let folder = build_folder().join(format!("{yardstick:?}/{board}").to_lowercase());
    fs::create_dir_all(&folder)?;
    let (mut objects, mut index) = (Vec::new(), String::new());
    let mut cases = String::new();
    for (position, program) in programs.iter().enumerate() {
        let name = program.name();
        let source = folder.join(name).with_extension("c");
        let options = match yardstick {
            Yardstick::Checked => {
                translate(program, &source)?;
                vec![format!("-DMEMORY_BYTES={}u", program.memory_bytes)]
            }
            Yardstick::Native => wrap(program, &source).map(|()| vec!["-O3".into()])?,
            Yardstick::Vectorised => {
                wrap(program, &source)?;
                ["-O3", "-fvectorize", "-fslp-vectorize"].map(String::from).into()
            }
        };
        objects.push(compile(board, &source, &options)?);
        writeln!(index, "extern const char workload_{name}[];")?;
        writeln!(cases, "  if (position == {position}) return workload_{name};")?;
    }
    writeln!(index, "const void *checked_workload(unsigned position) {{\n{cases}  return 0;\n}}")?;
    fs::write(folder.join("index.c"), index)?;
    objects.push(compile(board, &folder.join("index.c"), &[])?);
    images::build(board, "checked", "fast", "", &objects)
}

fn translate(program: &Program, source: &Path) -> Result<()> {
    let name = program.name();
    output_of(Tool::WASM2C.command()?.arg(&program.path).args(["-n", name, "-o"]).arg(source))?;
    let text = fs::read_to_string(source)?;
    ensure!(
        text.contains(FIRST_ACCESS) && text.contains(&format!("Z_{name}_instantiate")),
        "this wasm2c writes other C than wabt 1.0.32 does, which the benchmark needs"
    );
    let text = text.replacen(FIRST_ACCESS, &format!("\n#include \"accesses.h\"{FIRST_ACCESS}"), 1);
    let own_lines: Vec<&str> =
        text.lines().filter(|line| !line.starts_with("#include <")).collect();
    let entry = format!(
        "static Z_{name}_instance_t instance;
static void instantiate(void) {{ Z_{name}_init_module(); Z_{name}_instantiate(&instance); }}
static u32 run(u32 n) {{ return Z_{name}Z_run(&instance, n); }}
const struct {{ void (*instantiate)(void); u32 (*run)(u32); }} workload_{name} = {{instantiate, run}};
"
    );
    Ok(fs::write(source, format!("{}\n{entry}", own_lines.join("\n")))?)
}

fn wrap(program: &Program, source: &Path) -> Result<()> {
    let (name, own) = (program.name(), program.workload.c_source().context("it is not in C")?);
    let text = format!(
        "#define run run_{name}
#include \"{}\"
static void instantiate(void) {{}}
const struct {{ void (*instantiate)(void); int32_t (*run)(int32_t); }} workload_{name} = {{instantiate, run}};
",
        own.display()
    );
    Ok(fs::write(source, text)?)
}

fn compile(board: &Board, source: &Path, options: &[String]) -> Result<PathBuf> {
    let (object, mut clang) = (source.with_extension("o"), board.clang()?);
    clang.args(["-fno-math-errno", "-ffp-contract=off", "-w", "-c"]);
    clang.args(options);
    output_of(
        clang.arg("-I").arg(package_folder().join("checked")).arg(source).arg("-o").arg(&object),
    )?;
    Ok(object)
}
