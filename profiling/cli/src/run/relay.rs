//! Runs the command so that it gets each signal once, as it would with no `kp` before it.
//!
//! A signal for `kp` alone must be passed on. One for the whole process group, or for every process
//! of a job as a scheduler sends it, has reached the command already. The two look the same, so a
//! second child stands by as a witness: what it has received too was not for `kp` alone.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Child, Command, ExitCode, ExitStatus, Stdio};
use std::time::Duration;

use libc::c_int;

use crate::system::{self, Received, Signals};

/// The first word of the witness's command line.
pub const WITNESS: &str = "(signal witness)";
/// A scheduler signals a job's processes one after the other.
const STRAGGLE: Duration = Duration::from_millis(50);
const ANSWER_WITHIN: Duration = Duration::from_secs(5);
const STOPS: [c_int; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];
const REQUESTS_TO_END: [c_int; 2] = [libc::SIGTERM, libc::SIGINT];

#[derive(Clone, Copy)]
pub struct Outcome {
    pub status: ExitStatus,
    /// The last signal that asked the command to end. A launcher's status does not show it.
    pub request: Option<c_int>,
}

/// Signals stay blocked afterwards, but for Ctrl-C, so that a launcher's farewell does not cut the
/// report short. Call it before any thread starts.
pub fn run_to_end(mut command: Command) -> io::Result<Outcome> {
    let mut child = system::start_with(Signals::all().block(), &mut command).spawn()?;
    let witness = Witness::start(&command).ok();
    let mut relay = Relay { child: child.id(), witness, stop: None, request: None };
    let status = loop {
        if let Some(status) = child.try_wait()? {
            break status;
        }
        relay.stop_with_child();
        Signals::all().wait().inspect(|received| relay.handle(received));
    };
    // The child may have signalled its parent as it ended. This also discards its Ctrl-C.
    while let Some(received) = Signals::all().take() {
        match received.sender() == Some(relay.child) {
            true => relay.handle(&received),
            false => relay.note_request(received.number()),
        }
    }
    Signals::only(libc::SIGINT).unblock();
    Ok(Outcome { status, request: relay.request })
}

struct Relay {
    child: u32,
    witness: Option<Witness>,
    /// The signal, such as Ctrl-Z, that has asked us to stop.
    stop: Option<c_int>,
    request: Option<c_int>,
}

impl Relay {
    fn handle(&mut self, received: &Received) {
        let (signal, sender) = (received.number(), received.sender());
        if signal == libc::SIGCHLD && sender.is_none() || sender == Some(std::process::id()) {
            return;
        }
        let was_for_all = self.was_for_all(signal);
        if STOPS.contains(&signal) || signal == libc::SIGCONT {
            self.stop = Some(signal).filter(|_| signal != libc::SIGCONT);
            // SIGCONT cancels a stop that is pending, also the witness's.
            if self.stop.is_some() && system::is_pending(libc::SIGCONT) {
                return self.stop = None;
            }
        }
        if sender == Some(self.child) {
            if !was_for_all {
                received.pass_to(parent_id());
            }
            return;
        }
        self.note_request(signal);
        if !was_for_all || !system::is_in_our_group(self.child) {
            received.pass_to(self.child);
        }
    }

    fn note_request(&mut self, signal: c_int) {
        if REQUESTS_TO_END.contains(&signal) {
            self.request = Some(signal);
        }
    }

    fn was_for_all(&mut self, signal: c_int) -> bool {
        if !self.ask(signal) {
            std::thread::sleep(STRAGGLE);
            if !self.ask(signal) {
                return false;
            }
        }
        // Repeats that come while one is pending count as one, and so may have for the witness.
        while signal < libc::SIGRTMIN() && Signals::only(signal).take().is_some() {
            self.ask(signal);
        }
        true
    }

    fn ask(&mut self, signal: c_int) -> bool {
        let answer = self.witness.as_mut().and_then(|witness| witness.has_received(signal).ok());
        self.witness.take_if(|_| answer.is_none());
        answer == Some(true)
    }

    /// The shell waits for us, and so takes the terminal back only once we have stopped too.
    fn stop_with_child(&mut self) {
        self.stop.take_if(|_| system::is_stopped(self.child)).into_iter().for_each(system::suffer);
    }
}

struct Witness {
    process: Child,
    line: UnixStream,
}

impl Witness {
    /// It bears the command's words and not our name, so that `pkill` picks it as it picks the command.
    fn start(command: &Command) -> io::Result<Witness> {
        let (line, other_end) = UnixStream::pair()?;
        line.set_read_timeout(Some(ANSWER_WITHIN))?;
        let mut witness = Command::new("/proc/self/exe");
        witness.arg0(WITNESS).arg(command.get_program()).args(command.get_args());
        witness.stdin(OwnedFd::from(other_end.try_clone()?)).stdout(OwnedFd::from(other_end));
        let process = system::start_with(Signals::all(), witness.stderr(Stdio::null())).spawn()?;
        Ok(Witness { process, line })
    }

    fn has_received(&mut self, signal: c_int) -> io::Result<bool> {
        let mut answer = [0];
        self.line.write_all(&[signal as u8])?;
        self.line.read_exact(&mut answer).map(|()| answer == [1])
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

/// The witness's whole life. All its signals are blocked, so they stay pending until asked for.
pub fn bear_witness() -> ExitCode {
    for signal in io::stdin().lock().bytes().map_while(Result::ok) {
        let answer = [u8::from(Signals::only(signal.into()).take().is_some())];
        let _ = io::stdout().write_all(&answer).and_then(|()| io::stdout().flush());
    }
    ExitCode::SUCCESS
}
