//! The functions that are timed: those of MPI 4.0 that move data or may wait for another process.

use std::ffi::CStr;

use kp_core::MpiCall;

pub struct Function {
    pub call: MpiCall,
    /// Each is an integer or a pointer.
    pub arguments: usize,
}

const fn function(name: &'static str, arguments: usize, is_poll: bool) -> Function {
    let Ok(name) = CStr::from_bytes_with_nul(name.as_bytes()) else { panic!("no C string") };
    Function { call: MpiCall { name, is_poll }, arguments }
}

/// Each as NAME/ARGUMENTS.
macro_rules! functions {
    (polls: $($poll:ident/$few:literal)*; others: $($name:ident/$count:literal)*) => {
        static FUNCTIONS: &[Function] = &[
            $(function(concat!("MPI_", stringify!($poll), "\0"), $few, true),)*
            $(function(concat!("MPI_", stringify!($name), "\0"), $count, false),)*
        ];
    };
}

functions! {
    polls:
        Test/3 Testall/4 Testany/5 Testsome/5 Iprobe/5 Improbe/6 Parrived/3 Request_get_status/3
        Win_test/2;
    others:
        // Point to point
        Send/6 Bsend/6 Rsend/6 Ssend/6 Recv/7 Mrecv/5 Sendrecv/12 Sendrecv_replace/9 Probe/4
        Mprobe/5 Isend/7 Ibsend/7 Irsend/7 Issend/7 Irecv/7 Imrecv/5 Isendrecv/12
        Isendrecv_replace/9 Start/1 Startall/2 Pready/2 Pready_list/3 Pready_range/3 Wait/2
        Waitall/3 Waitany/4 Waitsome/5 Cancel/1 Buffer_detach/2
        // Collectives
        Allgather/7 Allgatherv/8 Allreduce/6 Alltoall/7 Alltoallv/9 Alltoallw/9 Barrier/1 Bcast/5
        Exscan/6 Gather/8 Gatherv/9 Reduce/7 Reduce_scatter/6 Reduce_scatter_block/6 Scan/6
        Scatter/8 Scatterv/9 Neighbor_allgather/7 Neighbor_allgatherv/8 Neighbor_alltoall/7
        Neighbor_alltoallv/9 Neighbor_alltoallw/9 Iallgather/8 Iallgatherv/9 Iallreduce/7
        Ialltoall/8 Ialltoallv/10 Ialltoallw/10 Ibarrier/2 Ibcast/6 Iexscan/7 Igather/9 Igatherv/10
        Ireduce/8 Ireduce_scatter/7 Ireduce_scatter_block/7 Iscan/7 Iscatter/9 Iscatterv/10
        Ineighbor_allgather/8 Ineighbor_allgatherv/9 Ineighbor_alltoall/8 Ineighbor_alltoallv/10
        Ineighbor_alltoallw/10 Allgather_init/9 Allgatherv_init/10 Allreduce_init/8 Alltoall_init/9
        Alltoallv_init/11 Alltoallw_init/11 Barrier_init/3 Bcast_init/7 Exscan_init/8 Gather_init/10
        Gatherv_init/11 Reduce_init/9 Reduce_scatter_init/8 Reduce_scatter_block_init/8 Scan_init/8
        Scatter_init/10 Scatterv_init/11 Neighbor_allgather_init/9 Neighbor_allgatherv_init/10
        Neighbor_alltoall_init/9 Neighbor_alltoallv_init/11 Neighbor_alltoallw_init/11
        // One-sided
        Put/8 Get/8 Accumulate/9 Get_accumulate/12 Fetch_and_op/7 Compare_and_swap/7 Rput/9 Rget/9
        Raccumulate/10 Rget_accumulate/13 Win_create/6 Win_create_dynamic/3 Win_allocate/6
        Win_allocate_shared/6 Win_free/1 Win_fence/2 Win_post/3 Win_start/3 Win_complete/1
        Win_wait/1 Win_lock/4 Win_lock_all/2 Win_unlock/2 Win_unlock_all/1 Win_flush/2
        Win_flush_all/1 Win_flush_local/2 Win_flush_local_all/1 Win_sync/1
        // Start, end and communicators
        Init/2 Init_thread/4 Finalize/0 Session_init/3 Session_finalize/1 Cart_create/6 Cart_sub/3
        Graph_create/6 Dist_graph_create/9 Dist_graph_create_adjacent/10 Intercomm_create/6
        Intercomm_create_from_groups/8 Intercomm_merge/3 Comm_create/3 Comm_create_group/4
        Comm_create_from_group/5 Comm_dup/2 Comm_dup_with_info/3 Comm_idup/3 Comm_idup_with_info/4
        Comm_split/4 Comm_split_type/5 Comm_free/1 Comm_accept/5 Comm_connect/5 Comm_disconnect/1
        Comm_join/2 Comm_spawn/8 Comm_spawn_multiple/9
        // Files
        File_close/1 File_delete/2 File_iread/5 File_iread_all/5 File_iread_at/6 File_iread_at_all/6
        File_iread_shared/5 File_iwrite/5 File_iwrite_all/5 File_iwrite_at/6 File_iwrite_at_all/6
        File_iwrite_shared/5 File_open/5 File_preallocate/2 File_read/5 File_read_all/5
        File_read_all_begin/4 File_read_all_end/3 File_read_at/6 File_read_at_all/6
        File_read_at_all_begin/5 File_read_at_all_end/3 File_read_ordered/5
        File_read_ordered_begin/4 File_read_ordered_end/3 File_read_shared/5 File_seek_shared/3
        File_set_size/2 File_set_view/6 File_sync/1 File_write/5 File_write_all/5
        File_write_all_begin/4 File_write_all_end/3 File_write_at/6 File_write_at_all/6
        File_write_at_all_begin/5 File_write_at_all_end/3 File_write_ordered/5
        File_write_ordered_begin/4 File_write_ordered_end/3 File_write_shared/5
}

/// Fortran's bindings call the `PMPI_` names, and those that end in `_c` take larger counts.
pub fn named(symbol: &[u8]) -> Option<&'static Function> {
    let name = symbol.strip_prefix(b"P").unwrap_or(symbol);
    let name =
        Some(name.strip_suffix(b"_c").unwrap_or(name)).filter(|it| it.starts_with(b"MPI_"))?;
    FUNCTIONS.iter().find(|function| function.call.name.to_bytes() == name)
}
