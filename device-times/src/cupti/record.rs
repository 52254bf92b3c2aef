//! CUPTI's activity records. They grow with each version, but from CUDA 11.8 to 13 the fields that
//! are read here have not moved.

use std::ffi::{CStr, c_char};

use kp_core::{Label, Operation, Queue};

const COPY: u32 = 1;
const MEMSET: u32 = 2;
/// The other kind of kernel record would make kernels run one at a time.
const CONCURRENT_KERNEL: u32 = 10;
const PEER_COPY: u32 = 22;

pub const KINDS: [u32; 4] = [CONCURRENT_KERNEL, COPY, PEER_COPY, MEMSET];

pub struct Record<'a> {
    pub operation: Operation,
    pub name: Label<'a>,
    pub queue: Queue,
    /// Of `CLOCK_REALTIME`. Both are 0 if they could not be taken.
    pub start_ns: u64,
    end_ns: u64,
    pub bytes: u64,
    /// The driver's call, and for a copy the runtime's.
    pub correlations: [u32; 2],
    /// 0 outside a graph.
    pub graph_node: u64,
}

impl Record<'_> {
    pub fn length_ns(&self) -> Option<u64> {
        self.end_ns.checked_sub(self.start_ns).filter(|_| self.start_ns != 0)
    }
}

/// Names a copy that is none of Kokkos's deep copies, in the form that reports split into spaces.
fn copy_name(direction: u8) -> &'static CStr {
    match direction {
        1 | 3 => c"\"(no View)\"=\"(no View)\" (Host->Cuda)",
        2 | 4 => c"\"(no View)\"=\"(no View)\" (Cuda->Host)",
        9 => c"\"(no View)\"=\"(no View)\" (Host->Host)",
        _ => c"\"(no View)\"=\"(no View)\" (Cuda->Cuda)",
    }
}

/// # Safety
/// `record` is one that `cuptiActivityGetNextRecord` gave, and its buffer lives for `'a`.
#[inline]
pub unsafe fn read<'a>(record: *const u8) -> Option<Record<'a>> {
    // SAFETY: each offset is that of a field of this type in a record of this kind.
    unsafe {
        let u32_at = |offset| record.add(offset).cast::<u32>().read_unaligned();
        let u64_at = |offset| record.add(offset).cast::<u64>().read_unaligned();
        let kind = u32_at(0);
        let (operation, [device, stream, correlation, graph_node]) = match kind {
            CONCURRENT_KERNEL => (Operation::Kernel, [40, 48, 92, 144]),
            COPY => (Operation::Copy, [32, 40, 44, 64]),
            PEER_COPY => (Operation::Copy, [32, 40, 60, 72]),
            MEMSET => (Operation::Fill, [32, 40, 44, 64]),
            _ => return None,
        };
        Some(Record {
            operation,
            name: match operation {
                Operation::Kernel => {
                    Label::from_ptr(record.add(104).cast::<*const c_char>().read_unaligned())
                }
                Operation::Copy => Label::lasting(copy_name(*record.add(4))),
                Operation::Fill => Label::lasting(crate::FILL),
            },
            queue: Queue { back_end: "Cuda", device: u32_at(device), stream: u32_at(stream) },
            start_ns: u64_at(16),
            end_ns: u64_at(24),
            bytes: if operation == Operation::Kernel { 0 } else { u64_at(8) },
            correlations: [correlation, if kind == COPY { 48 } else { correlation }].map(u32_at),
            graph_node: u64_at(graph_node),
        })
    }
}
