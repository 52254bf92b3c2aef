//! The program's own MPI, found at run time.
//!
//! A handle is an address in Open MPI and a 32-bit number in the MPICH family. Either travels in
//! one register, so one set of signatures serves both.
#![allow(unsafe_code)]

use std::ffi::c_int;

use super::library::{Library, path_of};

type Handle = usize;

const MPICH_WORLD: Handle = 0x4400_0000;
const MPICH_BYTE: Handle = 0x4c00_010d;
const THREAD_SERIALIZED: c_int = 2;
const MAX_MESSAGE_BYTES: usize = 1 << 30;

/// A private copy of `MPI_COMM_WORLD`, so that our messages never meet the program's.
pub struct World {
    library: Library,
    communicator: Handle,
    byte: Handle,
    pub rank: u32,
    pub size: u32,
}

/// Calls an MPI function whose arguments have the given types, and tells whether it succeeded.
macro_rules! call {
    ($library:expr, $name:literal $(, $value:expr => $type:ty)*) => {
        // SAFETY: each use states the signature from the MPI standard, with buffers that fit.
        unsafe { $library.symbol::<unsafe extern "C" fn($($type),*) -> c_int>($name).map(|f| f($($value),*)) }
            .filter(|&status| status == 0)
            .ok_or(concat!($name, " failed"))
    };
}

impl World {
    /// Collective. The error says why the program's MPI cannot be used.
    pub fn join() -> Result<World, &'static str> {
        let library = Library::loaded_with("MPI_Initialized").ok_or("the program has no MPI")?;
        let (mut started, mut ended, mut level, mut on_main) = (0, 0, 0, 0);
        call!(library, "MPI_Initialized", &mut started => *mut c_int)?;
        call!(library, "MPI_Finalized", &mut ended => *mut c_int)?;
        if ended != 0 {
            return Err("the program finalized MPI before Kokkos");
        } else if started == 0 {
            return Err("the program never started MPI");
        }
        let (world, byte) =
            handles(&library).ok_or("the MPI is neither Open MPI nor like MPICH")?;
        call!(library, "MPI_Query_thread", &mut level => *mut c_int)?;
        call!(library, "MPI_Is_thread_main", &mut on_main => *mut c_int)?;
        if on_main == 0 && level < THREAD_SERIALIZED {
            return Err("Kokkos was finalized on a thread that may not call MPI");
        }
        let (mut communicator, mut rank, mut size) = (0, 0, 0);
        call!(library, "MPI_Comm_dup", world => Handle, &mut communicator => *mut Handle)?;
        call!(library, "MPI_Comm_rank", communicator => Handle, &mut rank => *mut u32)?;
        call!(library, "MPI_Comm_size", communicator => Handle, &mut size => *mut u32)?;
        Ok(World { library, communicator, byte, rank, size })
    }

    pub fn send(&self, to: u32, message: &[u8]) -> Result<(), &'static str> {
        let length = message.len().to_le_bytes();
        for part in [&length[..]].into_iter().chain(message.chunks(MAX_MESSAGE_BYTES)) {
            call!(self.library, "MPI_Send", part.as_ptr() => *const u8, part.len() as c_int => c_int,
                self.byte => Handle, to => u32, 0 => c_int, self.communicator => Handle)?;
        }
        Ok(())
    }

    pub fn receive(&self, from: u32) -> Result<Vec<u8>, &'static str> {
        let fill = |part: &mut [u8]| {
            let mut status = [0u64; 8];
            call!(self.library, "MPI_Recv", part.as_mut_ptr() => *mut u8, part.len() as c_int => c_int,
                self.byte => Handle, from => u32, 0 => c_int, self.communicator => Handle,
                status.as_mut_ptr() => *mut u64)
            .map(drop)
        };
        let mut length = 0usize.to_le_bytes();
        fill(&mut length)?;
        let mut message = vec![0; usize::from_le_bytes(length)];
        message.chunks_mut(MAX_MESSAGE_BYTES).try_for_each(fill)?;
        Ok(message)
    }
}

impl Drop for World {
    fn drop(&mut self) {
        let _ = call!(self.library, "MPI_Comm_free", &mut self.communicator => *mut Handle);
    }
}

/// `MPI_COMM_WORLD` and `MPI_BYTE`. A wrong guess would end the job, so an unknown MPI gives none.
fn handles(library: &Library) -> Option<(Handle, Handle)> {
    // The standard ABI of MPI 5 has other handles, whoever implements it.
    if path_of(library.address("MPI_Send")?)?.to_string_lossy().contains("mpi_abi") {
        return None;
    } else if let Some(world) = library.address("ompi_mpi_comm_world") {
        return Some((world, library.address("ompi_mpi_byte")?));
    }
    let (mut version, mut length) = (vec![0u8; 1 << 15], 0);
    call!(library, "MPI_Get_library_version", version.as_mut_ptr() => *mut u8, &mut length => *mut c_int)
        .ok()?;
    let version = String::from_utf8_lossy(&version);
    let is_mpich = ["MPICH", "MVAPICH", "Intel(R) MPI"].iter().any(|name| version.contains(name));
    is_mpich.then_some((MPICH_WORLD, MPICH_BYTE))
}
