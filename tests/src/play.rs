//! The input of `programs/cupti/player.c`, which plays both Kokkos and CUDA.

use crate::{Cupti, Exec, Output, Tool};

#[derive(Clone, Default)]
pub struct Play {
    text: String,
    /// The last correlation id.
    pub launches: u32,
}

impl Play {
    /// Starts with a kernel whose record convinces the tools, and one more; then says `trusted`.
    pub fn trusted() -> Play {
        // Its ids come before those that follow, as they wrap around.
        let play = Play { launches: u32::MAX - 2, ..Play::default() };
        play.kernel("warm-up", 1000).kernel("warm-up", 1000).step("say|trusted")
    }

    /// Fields are separated by `|`.
    pub fn step(self, line: impl AsRef<str>) -> Play {
        self.lines(&(line.as_ref().replace('|', "\t") + "\n"))
    }

    pub fn lines(mut self, lines: &str) -> Play {
        self.text += lines;
        self
    }

    pub fn region(self, name: &str, body: impl FnOnce(Play) -> Play) -> Play {
        body(self.step(format!("push|{name}"))).step("pop")
    }

    pub fn call(mut self, function: &str) -> Play {
        self.launches = self.launches.wrapping_add(1);
        let id = self.launches;
        self.step(format!("call|{function}|{id}"))
    }

    /// Of the last call. `rest` is `STREAM|START|LENGTH|BYTES|NODE|NAME`.
    pub fn record(self, kind: &str, rest: impl AsRef<str>) -> Play {
        let id = self.launches;
        self.step(format!("record|{kind}|{id}|{}", rest.as_ref()))
    }

    /// A Kokkos kernel with no record yet.
    pub fn launch(self, label: &str) -> Play {
        self.step(format!("kernel|{label}")).call("cudaLaunchKernel").step("end")
    }

    pub fn kernel(self, label: &str, nanoseconds: u64) -> Play {
        self.launch(label).record("kernel", format!("7|now|{nanoseconds}|0|0|launcher"))
    }

    /// With device times asked for, and profiles kept. The run may fail.
    pub fn run_on(&self, cupti: Cupti, tool: Tool) -> Output {
        let player = Exec::new(cupti.program("programs/cupti/player.c")).arg("play.txt");
        let tool = tool.env("KP_DEVICE_TIMES", "1").keeping_profiles();
        tool.file("play.txt", &self.text).try_run(player)
    }

    #[track_caller]
    pub fn run(&self, tool: Tool) -> Output {
        self.run_on(Cupti::V13, tool).assert_ok()
    }
}
