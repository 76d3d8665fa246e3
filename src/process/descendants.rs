//! What a child has started, where the child cannot have a process group of its own because it
//! shares the terminal. A wrapper such as `npm start` often ends without stopping them.

use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System};

use super::{GRACE, wait_until};

/// Each with its start time, since an id may be given out again.
pub struct Descendants(Vec<(Pid, u64)>);

impl Descendants {
    /// Leaves out those that have started a session of their own, which are meant to stay.
    pub fn of(child: u32) -> Self {
        let (system, child) = (processes(ProcessesToUpdate::All), Pid::from_u32(child));
        let session = system.process(child).and_then(Process::session_id);
        let is_below_child = |process: &&Process| {
            std::iter::successors(process.parent(), |id| system.process(*id)?.parent())
                .take(system.processes().len())
                .any(|id| id == child)
        };
        let below = system.processes().values().filter(is_below_child);
        let attached = below.filter(|process| process.session_id() == session);
        Self(attached.map(|process| (process.pid(), process.start_time())).collect())
    }

    /// Asks those that still run to end, and waits a while for them.
    pub fn terminate(&self) {
        self.for_each_running(|process| _ = process.kill_with(Signal::Term));
        wait_until(GRACE, || self.for_each_running(|_| {}) == 0);
    }

    /// Returns how many there are.
    fn for_each_running(&self, action: impl Fn(&Process)) -> usize {
        let ids = Vec::from_iter(self.0.iter().map(|it| it.0));
        let system = processes(ProcessesToUpdate::Some(&ids));
        let running = Vec::from_iter(self.0.iter().filter_map(|&(id, started)| {
            let process = system.process(id)?;
            (process.start_time() == started && process.status() != ProcessStatus::Zombie)
                .then_some(process)
        }));
        running.iter().copied().for_each(action);
        running.len()
    }
}

fn processes(which: ProcessesToUpdate<'_>) -> System {
    let mut system = System::new();
    system.refresh_processes_specifics(which, true, ProcessRefreshKind::nothing().without_tasks());
    system
}
