//! What guests get of WASI. The workstation has the streams, clocks and random bytes.

use alloc::vec;

use thimble_firmware::io::{Input, Output};
use thimble_firmware::timer;
use thimble_protocol::{Answer, Guest, MOST_GUEST_BYTES, Question, framed, take};
use thimble_wasm::wasi::{Clock, Errno, Stream, StreamKind, Wasi};
use thimble_wasm::{Interrupt, InterruptAnswer};

use crate::steps::StepClock;

pub static FLAG: Interrupt = Interrupt::new();
/// How often interruptible code asks whether it has taken too long.
const TICK_MICROSECONDS: u32 = 50_000;

/// The store's data.
#[derive(Default)]
pub struct System {
    pub clock: StepClock,
    guest: Guest,
    is_closed: [bool; 3],
    answers: Option<Input>,
}

impl System {
    pub fn new(guest: Guest) -> Self {
        Self { guest, ..Self::default() }
    }

    fn ask(&mut self, question: &Question) -> Result<Answer, Errno> {
        static QUESTIONS: Output = Output::new(c"questions");
        QUESTIONS.write(&framed(question));
        self.answers = self.answers.take().or_else(|| Input::open(c"answers"));
        let (answers, mut length) = (self.answers.as_ref().ok_or(Errno::IO)?, [0; 4]);
        answers.fill(&mut length).ok_or(Errno::IO)?;
        let mut bytes = vec![0; u32::from_le_bytes(length) as usize];
        answers.fill(&mut bytes).ok_or(Errno::IO)?;
        match take::<Answer>(&mut &bytes[..]).ok_or(Errno::IO)? {
            answer if answer.errno == 0 => Ok(answer),
            answer => Err(Errno(answer.errno)),
        }
    }

    /// Copies an answer's bytes, and gives their number.
    fn ask_for(&mut self, question: &Question, buffer: &mut [u8]) -> Result<usize, Errno> {
        let bytes = self.ask(question)?.bytes;
        buffer.get_mut(..bytes.len()).ok_or(Errno::IO)?.copy_from_slice(&bytes);
        Ok(bytes.len())
    }

    pub fn start_timer(&self) {
        if self.guest.has_timer {
            // SAFETY: the handler makes one store.
            unsafe { timer::after(TICK_MICROSECONDS, || FLAG.raise()) };
        }
    }

    pub fn on_tick(&mut self) -> InterruptAnswer {
        if self.ask(&Question::IsLate).is_ok_and(|answer| answer.number == 1) {
            return InterruptAnswer::Trap;
        }
        self.start_timer();
        InterruptAnswer::Continue
    }
}

impl Wasi for System {
    fn argument(&self, index: usize) -> Option<&[u8]> {
        self.guest.arguments.get(index).map(|text| &text[..])
    }

    fn variable(&self, index: usize) -> Option<&[u8]> {
        self.guest.variables.get(index).map(|text| &text[..])
    }

    fn time(&mut self, clock: Clock) -> Result<u64, Errno> {
        Ok(self.ask(&Question::Time { is_real: clock == Clock::Real })?.number)
    }

    fn sleep(&mut self, nanoseconds: u64) -> Result<(), Errno> {
        self.ask(&Question::Sleep { nanoseconds }).map(drop)
    }

    fn random(&mut self, bytes: &mut [u8]) -> Result<(), Errno> {
        bytes.chunks_mut(MOST_GUEST_BYTES).try_for_each(|chunk| {
            self.ask_for(&Question::Random { bytes: chunk.len() as u32 }, chunk).map(drop)
        })
    }

    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, Errno> {
        self.stream_kind(Stream::Input).ok_or(Errno::BADF)?;
        let most_bytes = buffer.len().min(MOST_GUEST_BYTES) as u32;
        self.ask_for(&Question::Read { most_bytes }, buffer)
    }

    fn write(&mut self, stream: Stream, bytes: &[u8]) -> Result<usize, Errno> {
        self.stream_kind(stream).ok_or(Errno::BADF)?;
        for chunk in bytes.chunks(MOST_GUEST_BYTES) {
            self.ask(&Question::Write { is_error: stream == Stream::Error, bytes: chunk.into() })?;
        }
        Ok(bytes.len())
    }

    fn stream_kind(&self, stream: Stream) -> Option<StreamKind> {
        let is_terminal = self.guest.is_terminal[stream as usize];
        let kind = if is_terminal { StreamKind::Terminal } else { StreamKind::Pipe };
        (!self.is_closed[stream as usize]).then_some(kind)
    }

    fn close(&mut self, stream: Stream) -> Result<(), Errno> {
        self.is_closed[stream as usize] = true;
        Ok(())
    }
}
