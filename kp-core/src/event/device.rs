//! Kokkos's device ids.

use std::fmt;

const BACK_ENDS: [&str; 9] =
    ["Serial", "OpenMP", "Cuda", "HIP", "OpenMPTarget", "HPX", "Threads", "SYCL", "OpenACC"];

/// The interface version of Kokkos 3.4, whose ids have no device number.
pub const KOKKOS_3_4_INTERFACE: u64 = 20_210_225;

/// An execution-space instance, such as a CUDA stream or an OpenMP partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Device {
    id: u32,
    old_layout: bool,
}

impl Device {
    #[inline]
    pub(crate) fn new(id: u32, interface_version: u64) -> Device {
        Device { id, old_layout: interface_version <= KOKKOS_3_4_INTERFACE }
    }

    /// As Kokkos passed it.
    #[inline]
    pub fn id(self) -> u32 {
        self.id
    }

    /// Whether a kernel has finished when its launch returns: Serial, OpenMP and Threads.
    #[inline]
    pub fn is_host(self) -> bool {
        self.id < 2 << 24 || self.id >> 24 == 6
    }

    /// Whether it is a device of its own. HPX is not, though it too runs behind the program.
    #[inline]
    pub fn is_accelerator(self) -> bool {
        !self.is_host() && self.id >> 24 != 5
    }

    pub fn back_end(self) -> &'static str {
        let known = &BACK_ENDS[..BACK_ENDS.len() - usize::from(self.old_layout)];
        known.get((self.id >> 24) as usize).unwrap_or(&"Unknown")
    }

    /// Which GPU of the node.
    pub fn number(self) -> u32 {
        if self.old_layout { 0 } else { (self.id >> 17) & 0x7f }
    }

    pub fn instance(self) -> u32 {
        self.id & if self.old_layout { 0xff_ffff } else { 0x1_ffff }
    }

    /// Whether a fence with this id waits for one instance, and not for the whole device or a copy.
    pub fn is_instance_fence(self) -> bool {
        !matches!(self.id & 0xff_ffff, 0 | 0xff_ffff)
    }
}

impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.is_host() {
            true => write!(f, "{} instance {}", self.back_end(), self.instance()),
            false => {
                write!(
                    f,
                    "{} device {} instance {}",
                    self.back_end(),
                    self.number(),
                    self.instance()
                )
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_are_read_in_the_layout_of_their_kokkos() {
        let id = (2 << 24) | (3 << 17) | 5;
        assert_eq!(Device::new(id, 20_211_015).to_string(), "Cuda device 3 instance 5");
        assert_eq!(Device::new(id, KOKKOS_3_4_INTERFACE).instance(), (3 << 17) | 5);
        assert_eq!(Device::new(8 << 24, KOKKOS_3_4_INTERFACE).back_end(), "Unknown");
        assert_eq!(Device::new(16_777_217, 20_240_906).to_string(), "OpenMP instance 1");
    }
}
