//! The JIT host: compiles and runs whatever the workstation sends, and reports what that cost.

#![no_std]
#![no_main]

extern crate alloc;

mod compiling;
mod images;
#[cfg(feature = "text")]
mod mir;
mod steps;
mod system;
mod values;
mod wasm;

use alloc::string::{String, ToString};
use alloc::vec::Vec;

use thimble_firmware::counters::Counts;
use thimble_firmware::io::{Output, read_file};
use thimble_protocol::{
    CODE_BYTES, Command, Cost, Figures, Problem, Reply, Settings, encode, take,
};

use compiling::Workshop;
use wasm::World;

thimble_firmware::image!(stack = 4 << 20, heap = 896 << 20, code = CODE_BYTES, main = serve);

fn serve() {
    static REPLIES: Output = Output::new(c"reply");
    let request = read_file(c"request").expect("the workstation leaves a request");
    let mut request = &request[..];
    let settings = take(&mut request).expect("a request starts with the settings");
    let mut host = Host::new(&settings);
    while !request.is_empty() {
        let command = take(&mut request).expect("the request is whole");
        let reply = match &mut host {
            Ok(host) => host.obey(command).unwrap_or_else(|failure| failure),
            Err(failure) => failure.clone(),
        };
        REPLIES.write(&encode(&reply));
    }
}

struct Host {
    workshop: Workshop,
    world: World,
    /// `None` where loading failed.
    modules: Vec<Option<Loaded>>,
}

enum Loaded {
    Wasm(wasm::Loaded),
    #[cfg(feature = "text")]
    Mir(mir::Loaded),
}

impl Host {
    fn new(settings: &Settings) -> Result<Self, Reply> {
        let workshop = Workshop::new(settings)?;
        Ok(Self {
            workshop,
            world: World::new(settings).map_err(wasm::failure)?,
            modules: Vec::new(),
        })
    }

    /// Gives a module its number, whether or not it has loaded.
    fn keep(&mut self, loaded: Result<(Loaded, Figures), Reply>) -> Result<Reply, Reply> {
        let (module, figures) = loaded.inspect_err(|_| self.modules.push(None))?;
        self.modules.push(Some(module));
        Ok(Reply::Loaded { figures: figures.into() })
    }

    fn obey(&mut self, command: Command) -> Result<Reply, Reply> {
        let number = match command {
            Command::LoadImage { bytes } => {
                let loaded = images::load(&mut self.workshop, &bytes);
                return self.keep(loaded.map(|(module, figures)| (Loaded::Wasm(module), figures)));
            }
            Command::Load { bytes } => {
                let loaded = wasm::load(&mut self.workshop, &self.world, bytes.leak());
                return self.keep(loaded.map(|(module, figures)| (Loaded::Wasm(module), figures)));
            }
            #[cfg(feature = "text")]
            Command::LoadMir { text } => {
                let loaded = mir::load(&mut self.workshop, &text);
                return self.keep(loaded.map(|(module, figures)| (Loaded::Mir(module), figures)));
            }
            #[cfg(not(feature = "text"))]
            Command::LoadMir { .. } => {
                return self.keep(Err(failed(Problem::Other, "this image has no text form")));
            }
            Command::AllowMemories { is_allowed } => {
                self.world.allows_memories = is_allowed;
                return Ok(Reply::Done);
            }
            Command::Instantiate { module }
            | Command::Retire { module }
            | Command::Register { module, .. }
            | Command::Invoke { module, .. }
            | Command::Get { module, .. } => module as usize,
        };
        match self.modules.get_mut(number) {
            Some(Some(Loaded::Wasm(module))) => self.world.obey(module, command),
            #[cfg(feature = "text")]
            Some(Some(Loaded::Mir(module))) => module.obey(&mut self.workshop, command),
            _ => Err(failed(Problem::Other, "its module did not load")),
        }
    }
}

fn failed(problem: Problem, message: impl ToString) -> Reply {
    Reply::Failed { problem, message: message.to_string() }
}

fn cost(counts: Counts) -> Cost {
    Cost {
        instructions: counts.instructions,
        packets: counts.packets,
        cycles: counts.cycles,
        fuel: 0,
    }
}

fn join(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
