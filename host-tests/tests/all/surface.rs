//! The documented surface of the libraries is the one recorded in `surface.txt`.
//!
//! A line of that file that changes or goes away breaks somebody's firmware. `THIMBLE_BLESS=1`
//! records the surface again, after an addition.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

const CRATES: [&str; 3] = ["thimble_core", "thimble_targets", "thimble_wasm"];
/// The compiler adds these to a page, and they differ between its versions.
const UNPROMISED_TRAITS: [&str; 6] =
    ["Freeze", "RefUnwindSafe", "StructuralPartialEq", "Unpin", "UnsafeUnpin", "UnwindSafe"];

/// What rustdoc shows of a type, trait, function or constant.
struct Item {
    path: String,
    declaration: String,
    /// Methods and constants, each inherent `impl`, and implementations of traits.
    members: Vec<String>,
    undocumented: Vec<String>,
}

static ITEMS: LazyLock<Vec<Item>> = LazyLock::new(|| {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut rustdoc = Command::new(env!("CARGO"));
    rustdoc.args(["doc", "--locked", "--no-deps", "--all-features", "--target-dir"]).arg(target);
    rustdoc.args(CRATES.map(|name| format!("--package={}", name.replace('_', "-"))));
    rustdoc.env("RUSTDOCFLAGS", "--deny warnings").current_dir(host_tests::checkout_dir());
    let output = rustdoc.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    let mut items = Vec::new();
    for name in CRATES {
        let read = |page| fs::read_to_string(target.join("doc").join(name).join(page)).unwrap();
        let index = read("all.html".to_owned());
        for link in between(&index, "<li><a href=\"", "</a>").filter(|it| it.contains(".html\">")) {
            let (page, path) = link.split_once("\">").unwrap();
            items.push(Item::read(format!("{name}::{}", plain(path)), &read(page.to_owned())));
        }
    }
    items.sort_by(|a, b| a.path.cmp(&b.path));
    items
});

impl Item {
    fn read(path: String, page: &str) -> Self {
        let page = page.split("<h2 id=\"blanket-implementations\"").next().unwrap();
        let declaration = between(page, "<pre class=\"rust item-decl\">", "</pre>").next().unwrap();
        let (mut members, mut undocumented) = (Vec::new(), Vec::new());
        if !page.contains("toggle top-doc") {
            undocumented.push(path.clone());
        }
        for section in page.split("<section id=\"").skip(1) {
            let (tag, rest) = section.split_once('>').unwrap();
            let Some(header) = between(rest, "class=\"code-header\">", "</h").next() else {
                continue;
            };
            let header = plain(header);
            let is_unpromised = |name| header.contains(&format!("{name} for "));
            let is_negative = header.contains(" !");
            if is_negative
                || tag.contains("trait-impl")
                || UNPROMISED_TRAITS.iter().any(is_unpromised)
            {
                continue;
            }
            if !tag.starts_with("impl-") && !rest.contains("<div class=\"docblock\"><p>") {
                undocumented.push(format!("{path}: {header}"));
            }
            if !tag.starts_with("variant.") {
                members.push(header);
            }
        }
        members.sort();
        members.dedup();
        Self { path, declaration: plain(declaration), members, undocumented }
    }

    fn implements(&self, name: &str) -> bool {
        self.members.iter().any(|member| member.contains(&format!(" {name} for ")))
    }
}

fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

/// The text of some HTML, on one line and without the captions of its buttons.
fn plain(html: &str) -> String {
    let captions = between(html, "<summary", "</summary>");
    let html = captions.fold(html.to_owned(), |html, caption| html.replace(caption, ">"));
    let html = html.replace("<div", " <div").replace("</div>", " ");
    let text: String = html.split('<').map(|it| it.split_once('>').map_or(it, |it| it.1)).collect();
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&#39;", "'"), ("&amp;", "&")];
    let text = entities.iter().fold(text, |text, (entity, sign)| text.replace(entity, sign));
    text.split_whitespace().collect::<Vec<_>>().join(" ").replace("( ", "(").replace(", )", ")")
}

#[test]
fn the_surface_is_the_recorded_one() {
    let mut lines = Vec::new();
    for Item { path, declaration, members, .. } in &*ITEMS {
        // A line for each variant and field, so that an addition changes no other line. A trait's
        // methods are among its members.
        let (head, body) = declaration.split_once(" {").unwrap_or((declaration, ""));
        let body = if head.contains(" trait ") { "" } else { body };
        let parts = body.split([',', '{', '}']).map(str::trim).filter(|part| !part.is_empty());
        let own = [head].into_iter().chain(parts).chain(members.iter().map(String::as_str));
        lines.extend(own.map(|line| format!("{path}: {line}")));
    }
    let file = host_tests::checkout_dir().join("host-tests/surface.txt");
    if std::env::var_os("THIMBLE_BLESS").is_some() {
        fs::write(&file, lines.join("\n") + "\n").unwrap();
    }
    let recorded: Vec<_> = fs::read_to_string(file).unwrap().lines().map(str::to_owned).collect();
    let gone: Vec<_> = recorded.iter().filter(|line| !lines.contains(line)).collect();
    let added: Vec<_> = lines.iter().filter(|line| !recorded.contains(line)).collect();
    assert!(gone.is_empty(), "released and now gone: {gone:#?}\nadded: {added:#?}");
    assert!(added.is_empty(), "THIMBLE_BLESS=1 promises these for good: {added:#?}");
}

/// `missing_docs` overlooks an item that is exported from a hidden module.
#[test]
fn every_item_is_documented() {
    let missing: Vec<_> = ITEMS.iter().flat_map(|item| &item.undocumented).collect();
    assert!(missing.is_empty(), "{missing:#?}");
}

#[test]
fn errors_and_statistics_can_be_shown() {
    let require = |endings: &[&str], traits: &[&str]| {
        for ending in endings {
            let items: Vec<_> = ITEMS.iter().filter(|item| item.path.ends_with(ending)).collect();
            assert!(!items.is_empty(), "nothing is called {ending}");
            for item in items {
                for name in traits {
                    assert!(item.implements(name), "{} lacks {name}", item.path);
                }
            }
        }
    };
    require(&["Error", "Trap"], &["Display", "Format", "Error"]);
    let details = ["Category", "Cause", "Misuse", "Pass", "Resource", "TrapKind"];
    require(&details, &["Display", "Format"]);
    require(&["Report", "Statistics"], &["Display", "Format"]);
}

#[test]
fn code_is_shared_between_threads_and_its_owners_are_sent() {
    use thimble_core::code::{CodeBuffer, Function, TypedFunction};
    use thimble_wasm::{Instance, Interrupt, Module, Store, TypedFunc};

    fn shared<T: Send + Sync>() {}
    fn sent<T: Send>() {}
    shared::<(Function, TypedFunction<(*const u8,), ()>, Module, TypedFunc<(), ()>, Interrupt)>();
    sent::<(thimble_core::Compiler, CodeBuffer, Store<u32>, Instance)>();
}
