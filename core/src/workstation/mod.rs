//! Testing and debugging a front end on the workstation.
//!
//! A [`Simulator`] runs what a front end builds, for any target on any host. A [`Listing`] shows
//! what the compiler makes of it. Both use the global allocator freely.

#[doc(hidden)]
pub mod assembly;
mod capture;
mod listing;
mod memory;
mod simulator;

pub use crate::interpreter::Stop;
pub use listing::Listing;
#[doc(hidden)]
pub use listing::Placed;
pub use memory::Memory;
pub use simulator::Simulator;

use crate::compiler::{Compiler, Observer};
use crate::error::{Error, Resource};
use crate::ir::Place;
use alloc::boxed::Box;
use alloc::vec::Vec;
use core::any::Any;

/// Calls `compile` with more room until the code fits. It gives the length of the code.
fn compile_to_fit<T>(
    mut compile: impl FnMut(&mut [u8]) -> Result<(T, usize), Error>,
) -> Result<(T, Vec<u8>), Error> {
    let mut code = alloc::vec![0; 64 << 10];
    loop {
        match compile(&mut code) {
            Ok((outcome, length)) => {
                code.truncate(length);
                return Ok((outcome, code));
            }
            Err(Error::Full { what: Resource::Code, .. })
                if code.len() < Place::LARGEST as usize =>
            {
                code.resize(4 * code.len(), 0);
            }
            Err(error) => return Err(error),
        }
    }
}

/// Lets an observer watch some work, and gives it back.
fn watch<O: Observer + Send, T>(
    compiler: &mut Compiler,
    observer: O,
    work: impl FnOnce(&mut Compiler) -> Result<T, Error>,
) -> Result<(T, O), Error> {
    let earlier = compiler.set_observer(Some(Box::new(observer)));
    let outcome = work(compiler);
    let observer = compiler.set_observer(earlier).map(|it| it as Box<dyn Any>);
    let observer = observer.and_then(|it| it.downcast().ok());
    Ok((outcome?, *observer.ok_or(Error::Abandoned)?))
}
