//! `poll_oneoff`, by which guests sleep. Streams block, so one that is open is always ready.

use super::calls::{Guest, clock};
use super::{Errno, Stream};

const SUBSCRIPTION_BYTES: u32 = 48;
/// Offsets in a `subscription`, after its `userdata`. The second is a clock's or a descriptor.
const TAG: u32 = 8;
const SOURCE: u32 = 16;
const TIMEOUT: u32 = 24;
const FLAGS: u32 = 40;
const IS_ABSOLUTE: u64 = 1;
const CLOCK_TAG: u64 = 0;
const READ_TAG: u64 = 1;
const WRITE_TAG: u64 = 2;

const EVENT_BYTES: u32 = 32;
/// Offsets in an `event`, after its `userdata`.
const ERROR: u32 = 8;
const TYPE: u32 = 10;

/// What each clock read when it was first asked, so that both passes agree.
type Times = [Option<u64>; 4];

impl Guest<'_> {
    pub fn poll(&mut self, input: u32, output: u32, count: u32, result: u32) -> Result<(), Errno> {
        self.memory.bytes(result, 4)?;
        self.memory.check_array(input, count, SUBSCRIPTION_BYTES)?;
        self.memory.check_array(output, count, EVENT_BYTES)?;
        let subscriptions = (0..count).map(|index| input + index * SUBSCRIPTION_BYTES);
        let (times, mut shortest) = (&mut Times::default(), None);
        for subscription in subscriptions.clone() {
            if self.memory.get(subscription + TAG, 1)? > WRITE_TAG {
                return Err(Errno::INVAL);
            }
            let wait = self.wait(subscription, times).unwrap_or(0);
            shortest = Some(wait.min(shortest.unwrap_or(wait)));
        }
        let shortest = shortest.ok_or(Errno::INVAL)?;
        if shortest != 0 {
            self.host.sleep(shortest)?;
        }
        let mut events = 0;
        for subscription in subscriptions {
            let errno = match self.wait(subscription, times) {
                Ok(wait) if wait > shortest => continue,
                outcome => outcome.map_or_else(|errno| errno.0, |_| 0),
            };
            let (memory, event) = (&mut self.memory, output + events * EVENT_BYTES);
            let (user_data, tag) =
                (memory.get(subscription, 8)?, memory.get(subscription + TAG, 1)?);
            memory.set(event, EVENT_BYTES, user_data)?;
            memory.set(event + ERROR, 2, errno.into())?;
            memory.set(event + TYPE, 1, tag)?;
            events += 1;
        }
        self.memory.set(result, 4, events.into())
    }

    /// How long it is until a subscription's event, or the error that the event has at once.
    fn wait(&mut self, subscription: u32, times: &mut Times) -> Result<u64, Errno> {
        let tag = self.memory.get(subscription + TAG, 1)?;
        let source = self.memory.get(subscription + SOURCE, 4)? as u32;
        if tag != CLOCK_TAG {
            let is_input = self.open(source)?.0 == Stream::Input;
            return if is_input == (tag == READ_TAG) { Ok(0) } else { Err(Errno::BADF) };
        }
        let (clock, timeout) = (clock(source)?, self.memory.get(subscription + TIMEOUT, 8)?);
        if self.memory.get(subscription + FLAGS, 2)? & IS_ABSOLUTE == 0 {
            return Ok(timeout);
        }
        let now = match &mut times[clock as usize] {
            Some(now) => *now,
            unread => *unread.insert(self.host.time(clock)?),
        };
        Ok(timeout.saturating_sub(now))
    }
}
