//! Seeded sequences of hooks that keep no rule of the interface but the types of the arguments.

use fastrand::Rng;
use kp_tests::{Device, Kind, Label, Script, View};

const KINDS: [Kind; 5] = [Kind::For, Kind::Reduce, Kind::Scan, Kind::Single, Kind::Fence];
const DEVICES: [Device; 5] =
    [Device::SERIAL, Device::OPENMP, Device::CUDA, Device::HIP.instance(7), Device(u32::MAX)];
const SPACES: [&str; 5] = ["Host", "Cuda", "CudaUVM", "", "A/space with a long \"name\""];

pub struct Chaos {
    rng: Rng,
    /// How many kernels the script begins.
    pub kernels: u64,
}

impl Chaos {
    pub fn new(seed: u64) -> Chaos {
        Chaos { rng: Rng::with_seed(seed), kernels: 0 }
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.rng.usize(..items.len())].clone()
    }

    fn label(&mut self) -> Label {
        match self.rng.u8(..10) {
            0 => {
                self.pick(&[Label::NULL, "".into(), b"\xff\n\"\\".into(), "x".repeat(9000).into()])
            }
            1 => {
                self.pick(&["N3App6TesterE/N3App3TagE", "Z4mainEUliE_", "NNNNNNNN", "%s%n"]).into()
            }
            2 => format!("k{}", self.rng.u16(..)).into(),
            3 => self.pick(&["f()::<lambda()>", "Kokkos::fence: Unnamed Global Fence"]).into(),
            _ => self.pick(&["a", "ab", "b", "Kokkos::View::initialization"]).into(),
        }
    }

    fn view(&mut self) -> View {
        let (space, label) = (self.pick(&SPACES), self.label());
        let address = self.pick(&[0, 64, 128, 1 << 40, u64::MAX]);
        View::new(space, label, address, self.pick(&[0, 8, 5 << 30, u64::MAX]))
    }

    /// All threads share the handles, so one ends and stops what another began.
    fn handle(&mut self) -> String {
        self.rng.u8(..6).to_string()
    }

    fn kind(&mut self) -> Kind {
        let kind = self.pick(&KINDS);
        self.kernels += u64::from(kind != Kind::Fence);
        kind
    }

    pub fn steps(&mut self, script: Script, count: usize) -> Script {
        script.each(0..count, |script, _| self.step(script))
    }

    fn step(&mut self, s: Script) -> Script {
        let s = s.device(self.pick(&DEVICES));
        match self.rng.u8(..25) {
            0..4 => s.launch(self.kind(), self.label(), |s| s),
            4 => s.launch(self.kind(), self.label(), |s| self.steps(s, 3)),
            5 => s.begin(&self.handle(), self.kind(), self.label()),
            6 | 7 => s.end(&self.handle()),
            8 => s.end_id(self.pick(&KINDS), self.pick(&[0, 1, 2, 1 << 48, u64::MAX])),
            9 | 10 => s.push(self.label()),
            11 | 12 => s.pop(),
            13 | 14 => s.allocate(&self.view()),
            15 => s.deallocate(&self.view()),
            16 => s.begin_copy(&self.view(), &self.view()),
            17 => s.end_copy(),
            18 => s.create_section(&self.handle(), self.label()),
            19 => s.start_section(&self.handle()),
            20 => s.stop_section(&self.handle()),
            21 => s.destroy_section(&self.handle()),
            22 => s.event(self.label()).metadata(self.label(), self.label()),
            23 => s.catching(|s| {
                s.region(self.label(), |s| {
                    s.launch(self.kind(), self.label(), |s| self.steps(s, 2).throw())
                })
            }),
            _ => s.dual_view_sync(&self.view(), true).dual_view_modify(&self.view(), false),
        }
    }

    /// Two rounds of threads, so that the second takes over what the first left.
    pub fn on_threads(&mut self, script: Script, count: usize) -> Script {
        script.each(0..2, |script, _| {
            let script = script.each(0..3, |script, _| script.thread(|s| self.steps(s, count)));
            self.steps(script, count).join()
        })
    }
}
