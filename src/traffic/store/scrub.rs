//! Rewrites the stored exchanges in which hindsight has found secrets, a little at a time.

use std::time::Instant;

use entroping_proxy::{Exchange, Hindsight, LateSecrets, Scrubber};
use redb::WriteTransaction;

use super::file::{StoreError, Writer, note_stale_pages};
use super::format::{self, BlockEncoder, CALLS, Session, block_key};
use super::unscrubbed::Unscrubbed;

pub(super) struct ScrubQueue {
    scrubber: Scrubber,
    /// Notices wait here while a pass is under way, and then share the next one.
    waiting: Vec<Hindsight>,
    pass: Option<Pass>,
}

/// One walk through the session.
struct Pass {
    secrets: LateSecrets,
    /// The exchanges before this one are done.
    next: u64,
}

impl ScrubQueue {
    pub fn new(scrubber: Scrubber) -> Self {
        Self { scrubber, waiting: Vec::new(), pass: None }
    }

    pub fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.pass.is_none()
    }

    /// Scrubs `batch`, which is about to follow the `stored` exchanges, and queues the rest.
    pub fn add(&mut self, mut notices: Vec<Hindsight>, stored: u64, batch: &mut [Exchange]) {
        if notices.is_empty() {
            return;
        }
        let secrets = LateSecrets::new(notices.iter());
        for (_, exchange) in (stored..).zip(batch).filter(|(number, _)| secrets.may_be_in(*number))
        {
            self.scrubber.scrub(&secrets, exchange);
        }
        notices.retain(|notice| *notice.exchanges().start() < stored);
        self.waiting.append(&mut notices);
    }

    /// One commit, of at least one block and of as many more as there is time for. It also notes
    /// which exchanges are left, in case there is no next commit.
    pub fn scrub_until(
        &mut self,
        deadline: Instant,
        writer: &mut Writer,
        encoder: &mut BlockEncoder,
        session: &Session,
    ) -> Result<(), StoreError> {
        let pass = self.pass.get_or_insert_with(|| Pass {
            secrets: LateSecrets::new(std::mem::take(&mut self.waiting).iter()),
            next: 0,
        });
        let due = |from| pass.secrets.next_exchange(from).filter(|next| *next < session.records);
        let next = writer.write(|transaction| {
            let mut next = due(pass.next);
            while let Some(number) = next {
                let (first, mut block) = read_block_with(transaction, session, number)?;
                let mut changed = false;
                for (number, exchange) in (first..).zip(&mut block) {
                    changed |= pass.secrets.may_be_in(number)
                        && self.scrubber.scrub(&pass.secrets, exchange);
                }
                if changed {
                    encoder
                        .encode(block.iter())?
                        .insert(transaction, block_key(session.id, first))?;
                    note_stale_pages(transaction)?;
                }
                next = due(first + block.len() as u64);
                if Instant::now() >= deadline {
                    break;
                }
            }
            let waiting = LateSecrets::new(self.waiting.iter());
            let left = [(&pass.secrets, next.unwrap_or(session.records)), (&waiting, 0)];
            Unscrubbed::of(left, session).save(transaction, session)?;
            Ok(next)
        })?;
        match next {
            Some(next) => pass.next = next,
            None => self.pass = None,
        }
        Ok(())
    }
}

/// The block that holds exchange `number`, and the number of its first exchange.
fn read_block_with(
    transaction: &WriteTransaction,
    session: &Session,
    number: u64,
) -> Result<(u64, Vec<Exchange>), StoreError> {
    let first = format::block_start(&transaction.open_table(CALLS)?, session, number)?;
    Ok((first, format::read_exchanges(transaction, block_key(session.id, first))?))
}
