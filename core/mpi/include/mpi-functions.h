/* Part of mpi.h: the functions that weft provides. */

/* Environment */
WEFT_MPI_FUNCTION(int, Init, (int *, char ***))
WEFT_MPI_FUNCTION(int, Init_thread, (int *, char ***, int, int *))
WEFT_MPI_FUNCTION(int, Finalize, (void))
WEFT_MPI_FUNCTION(int, Initialized, (int *))
WEFT_MPI_FUNCTION(int, Finalized, (int *))
WEFT_MPI_FUNCTION(int, Query_thread, (int *))
WEFT_MPI_FUNCTION(int, Is_thread_main, (int *))
WEFT_MPI_FUNCTION(int, Abort, (MPI_Comm, int))
WEFT_MPI_FUNCTION(int, Get_version, (int *, int *))
WEFT_MPI_FUNCTION(int, Get_library_version, (char *, int *))
WEFT_MPI_FUNCTION(int, Get_processor_name, (char *, int *))
WEFT_MPI_FUNCTION(double, Wtime, (void))
WEFT_MPI_FUNCTION(double, Wtick, (void))
WEFT_MPI_FUNCTION(int, Alloc_mem, (MPI_Aint, MPI_Info, void *))
WEFT_MPI_FUNCTION(int, Free_mem, (void *))
WEFT_MPI_FUNCTION(int, Pcontrol, (int, ...))
WEFT_MPI_FUNCTION(int, Comm_get_parent, (MPI_Comm *))

/* Errors */
WEFT_MPI_FUNCTION(int, Comm_create_errhandler, (MPI_Comm_errhandler_function *, MPI_Errhandler *))
WEFT_MPI_FUNCTION(int, Comm_set_errhandler, (MPI_Comm, MPI_Errhandler))
WEFT_MPI_FUNCTION(int, Comm_get_errhandler, (MPI_Comm, MPI_Errhandler *))
WEFT_MPI_FUNCTION(int, Comm_call_errhandler, (MPI_Comm, int))
WEFT_MPI_FUNCTION(int, Errhandler_free, (MPI_Errhandler *))
WEFT_MPI_FUNCTION(int, Error_class, (int, int *))
WEFT_MPI_FUNCTION(int, Error_string, (int, char *, int *))
WEFT_MPI_FUNCTION(int, Add_error_class, (int *))
WEFT_MPI_FUNCTION(int, Add_error_code, (int, int *))
WEFT_MPI_FUNCTION(int, Add_error_string, (int, const char *))

/* Point-to-point communication */
WEFT_MPI_FUNCTION(int, Send, (const void *, int, MPI_Datatype, int, int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Bsend, (const void *, int, MPI_Datatype, int, int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ssend, (const void *, int, MPI_Datatype, int, int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Rsend, (const void *, int, MPI_Datatype, int, int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Isend, (const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Ibsend, (const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Issend, (const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Irsend, (const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Send_init,
                  (const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Bsend_init,
                  (const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Ssend_init,
                  (const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Rsend_init,
                  (const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Recv, (void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Status *))
WEFT_MPI_FUNCTION(int, Irecv, (void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Recv_init, (void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Sendrecv,
                  (const void *, int, MPI_Datatype, int, int, void *, int, MPI_Datatype, int, int,
                   MPI_Comm, MPI_Status *))
WEFT_MPI_FUNCTION(int, Sendrecv_replace,
                  (void *, int, MPI_Datatype, int, int, int, int, MPI_Comm, MPI_Status *))
WEFT_MPI_FUNCTION(int, Probe, (int, int, MPI_Comm, MPI_Status *))
WEFT_MPI_FUNCTION(int, Iprobe, (int, int, MPI_Comm, int *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Mprobe, (int, int, MPI_Comm, MPI_Message *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Improbe, (int, int, MPI_Comm, int *, MPI_Message *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Mrecv, (void *, int, MPI_Datatype, MPI_Message *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Imrecv, (void *, int, MPI_Datatype, MPI_Message *, MPI_Request *))
WEFT_MPI_FUNCTION(int, Buffer_attach, (void *, int))
WEFT_MPI_FUNCTION(int, Buffer_detach, (void *, int *))

/* Requests and statuses */
WEFT_MPI_FUNCTION(int, Wait, (MPI_Request *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Test, (MPI_Request *, int *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Waitany, (int, MPI_Request *, int *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Testany, (int, MPI_Request *, int *, int *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Waitall, (int, MPI_Request *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Testall, (int, MPI_Request *, int *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Waitsome, (int, MPI_Request *, int *, int *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Testsome, (int, MPI_Request *, int *, int *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Request_get_status, (MPI_Request, int *, MPI_Status *))
WEFT_MPI_FUNCTION(int, Request_free, (MPI_Request *))
WEFT_MPI_FUNCTION(int, Cancel, (MPI_Request *))
WEFT_MPI_FUNCTION(int, Start, (MPI_Request *))
WEFT_MPI_FUNCTION(int, Startall, (int, MPI_Request *))
WEFT_MPI_FUNCTION(int, Grequest_start,
                  (MPI_Grequest_query_function *, MPI_Grequest_free_function *,
                   MPI_Grequest_cancel_function *, void *, MPI_Request *))
WEFT_MPI_FUNCTION(int, Grequest_complete, (MPI_Request))
WEFT_MPI_FUNCTION(int, Get_count, (const MPI_Status *, MPI_Datatype, int *))
WEFT_MPI_FUNCTION(int, Get_elements, (const MPI_Status *, MPI_Datatype, int *))
WEFT_MPI_FUNCTION(int, Get_elements_x, (const MPI_Status *, MPI_Datatype, MPI_Count *))
WEFT_MPI_FUNCTION(int, Test_cancelled, (const MPI_Status *, int *))
WEFT_MPI_FUNCTION(int, Status_set_elements, (MPI_Status *, MPI_Datatype, int))
WEFT_MPI_FUNCTION(int, Status_set_elements_x, (MPI_Status *, MPI_Datatype, MPI_Count))
WEFT_MPI_FUNCTION(int, Status_set_cancelled, (MPI_Status *, int))

/* Datatypes */
WEFT_MPI_FUNCTION(int, Type_contiguous, (int, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_vector, (int, int, int, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_hvector, (int, int, MPI_Aint, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_indexed, (int, const int *, const int *, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_hindexed,
                  (int, const int *, const MPI_Aint *, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_indexed_block,
                  (int, int, const int *, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_hindexed_block,
                  (int, int, const MPI_Aint *, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_struct,
                  (int, const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_subarray,
                  (int, const int *, const int *, const int *, int, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_darray,
                  (int, int, int, const int *, const int *, const int *, const int *, int,
                   MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_resized, (MPI_Datatype, MPI_Aint, MPI_Aint, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_dup, (MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_commit, (MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_free, (MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_f90_integer, (int, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_f90_real, (int, int, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_create_f90_complex, (int, int, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_match_size, (int, int, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_size, (MPI_Datatype, int *))
WEFT_MPI_FUNCTION(int, Type_size_x, (MPI_Datatype, MPI_Count *))
WEFT_MPI_FUNCTION(int, Type_get_extent, (MPI_Datatype, MPI_Aint *, MPI_Aint *))
WEFT_MPI_FUNCTION(int, Type_get_true_extent, (MPI_Datatype, MPI_Aint *, MPI_Aint *))
WEFT_MPI_FUNCTION(int, Type_get_extent_x, (MPI_Datatype, MPI_Count *, MPI_Count *))
WEFT_MPI_FUNCTION(int, Type_get_true_extent_x, (MPI_Datatype, MPI_Count *, MPI_Count *))
WEFT_MPI_FUNCTION(int, Type_get_envelope, (MPI_Datatype, int *, int *, int *, int *))
WEFT_MPI_FUNCTION(int, Type_get_contents,
                  (MPI_Datatype, int, int, int, int *, MPI_Aint *, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Get_address, (const void *, MPI_Aint *))
WEFT_MPI_FUNCTION(MPI_Aint, Aint_add, (MPI_Aint, MPI_Aint))
WEFT_MPI_FUNCTION(MPI_Aint, Aint_diff, (MPI_Aint, MPI_Aint))
WEFT_MPI_FUNCTION(int, Pack, (const void *, int, MPI_Datatype, void *, int, int *, MPI_Comm))
WEFT_MPI_FUNCTION(int, Unpack, (const void *, int, int *, void *, int, MPI_Datatype, MPI_Comm))
WEFT_MPI_FUNCTION(int, Pack_size, (int, MPI_Datatype, MPI_Comm, int *))
WEFT_MPI_FUNCTION(int, Pack_external,
                  (const char *, const void *, int, MPI_Datatype, void *, MPI_Aint, MPI_Aint *))
WEFT_MPI_FUNCTION(int, Unpack_external,
                  (const char *, const void *, MPI_Aint, MPI_Aint *, void *, int, MPI_Datatype))
WEFT_MPI_FUNCTION(int, Pack_external_size, (const char *, int, MPI_Datatype, MPI_Aint *))

/* Collectives */
WEFT_MPI_FUNCTION(int, Barrier, (MPI_Comm))
WEFT_MPI_FUNCTION(int, Ibarrier, (MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Bcast, (void *, int, MPI_Datatype, int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ibcast, (void *, int, MPI_Datatype, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Gather,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Igather,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm,
                   MPI_Request *))
WEFT_MPI_FUNCTION(int, Scatter,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Iscatter,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, int, MPI_Comm,
                   MPI_Request *))
WEFT_MPI_FUNCTION(int, Gatherv,
                  (const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype,
                   int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Igatherv,
                  (const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype,
                   int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Scatterv,
                  (const void *, const int *, const int *, MPI_Datatype, void *, int, MPI_Datatype,
                   int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Iscatterv,
                  (const void *, const int *, const int *, MPI_Datatype, void *, int, MPI_Datatype,
                   int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Allgather,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm))
WEFT_MPI_FUNCTION(int, Iallgather,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm,
                   MPI_Request *))
WEFT_MPI_FUNCTION(int, Alltoall,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ialltoall,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm,
                   MPI_Request *))
WEFT_MPI_FUNCTION(int, Neighbor_allgather,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ineighbor_allgather,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm,
                   MPI_Request *))
WEFT_MPI_FUNCTION(int, Neighbor_alltoall,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ineighbor_alltoall,
                  (const void *, int, MPI_Datatype, void *, int, MPI_Datatype, MPI_Comm,
                   MPI_Request *))
WEFT_MPI_FUNCTION(int, Allgatherv,
                  (const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype,
                   MPI_Comm))
WEFT_MPI_FUNCTION(int, Iallgatherv,
                  (const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype,
                   MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Neighbor_allgatherv,
                  (const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype,
                   MPI_Comm))
WEFT_MPI_FUNCTION(int, Ineighbor_allgatherv,
                  (const void *, int, MPI_Datatype, void *, const int *, const int *, MPI_Datatype,
                   MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Alltoallv,
                  (const void *, const int *, const int *, MPI_Datatype, void *, const int *,
                   const int *, MPI_Datatype, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ialltoallv,
                  (const void *, const int *, const int *, MPI_Datatype, void *, const int *,
                   const int *, MPI_Datatype, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Neighbor_alltoallv,
                  (const void *, const int *, const int *, MPI_Datatype, void *, const int *,
                   const int *, MPI_Datatype, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ineighbor_alltoallv,
                  (const void *, const int *, const int *, MPI_Datatype, void *, const int *,
                   const int *, MPI_Datatype, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Alltoallw,
                  (const void *, const int *, const int *, const MPI_Datatype *, void *,
                   const int *, const int *, const MPI_Datatype *, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ialltoallw,
                  (const void *, const int *, const int *, const MPI_Datatype *, void *,
                   const int *, const int *, const MPI_Datatype *, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Neighbor_alltoallw,
                  (const void *, const int *, const MPI_Aint *, const MPI_Datatype *, void *,
                   const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ineighbor_alltoallw,
                  (const void *, const int *, const MPI_Aint *, const MPI_Datatype *, void *,
                   const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Reduce, (const void *, void *, int, MPI_Datatype, MPI_Op, int, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ireduce,
                  (const void *, void *, int, MPI_Datatype, MPI_Op, int, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Allreduce, (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm))
WEFT_MPI_FUNCTION(int, Iallreduce,
                  (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Reduce_scatter_block,
                  (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ireduce_scatter_block,
                  (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Scan, (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm))
WEFT_MPI_FUNCTION(int, Iscan,
                  (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Exscan, (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm))
WEFT_MPI_FUNCTION(int, Iexscan,
                  (const void *, void *, int, MPI_Datatype, MPI_Op, MPI_Comm, MPI_Request *))
WEFT_MPI_FUNCTION(int, Reduce_scatter,
                  (const void *, void *, const int *, MPI_Datatype, MPI_Op, MPI_Comm))
WEFT_MPI_FUNCTION(int, Ireduce_scatter,
                  (const void *, void *, const int *, MPI_Datatype, MPI_Op, MPI_Comm,
                   MPI_Request *))
WEFT_MPI_FUNCTION(int, Reduce_local, (const void *, void *, int, MPI_Datatype, MPI_Op))
WEFT_MPI_FUNCTION(int, Op_create, (MPI_User_function *, int, MPI_Op *))
WEFT_MPI_FUNCTION(int, Op_free, (MPI_Op *))
WEFT_MPI_FUNCTION(int, Op_commutative, (MPI_Op, int *))

/* Groups */
WEFT_MPI_FUNCTION(int, Group_size, (MPI_Group, int *))
WEFT_MPI_FUNCTION(int, Group_rank, (MPI_Group, int *))
WEFT_MPI_FUNCTION(int, Group_translate_ranks, (MPI_Group, int, const int *, MPI_Group, int *))
WEFT_MPI_FUNCTION(int, Group_compare, (MPI_Group, MPI_Group, int *))
WEFT_MPI_FUNCTION(int, Group_union, (MPI_Group, MPI_Group, MPI_Group *))
WEFT_MPI_FUNCTION(int, Group_intersection, (MPI_Group, MPI_Group, MPI_Group *))
WEFT_MPI_FUNCTION(int, Group_difference, (MPI_Group, MPI_Group, MPI_Group *))
WEFT_MPI_FUNCTION(int, Group_incl, (MPI_Group, int, const int *, MPI_Group *))
WEFT_MPI_FUNCTION(int, Group_excl, (MPI_Group, int, const int *, MPI_Group *))
WEFT_MPI_FUNCTION(int, Group_range_incl, (MPI_Group, int, int[][3], MPI_Group *))
WEFT_MPI_FUNCTION(int, Group_range_excl, (MPI_Group, int, int[][3], MPI_Group *))
WEFT_MPI_FUNCTION(int, Group_free, (MPI_Group *))

/* Communicators */
WEFT_MPI_FUNCTION(int, Comm_size, (MPI_Comm, int *))
WEFT_MPI_FUNCTION(int, Comm_rank, (MPI_Comm, int *))
WEFT_MPI_FUNCTION(int, Comm_remote_size, (MPI_Comm, int *))
WEFT_MPI_FUNCTION(int, Comm_test_inter, (MPI_Comm, int *))
WEFT_MPI_FUNCTION(int, Comm_group, (MPI_Comm, MPI_Group *))
WEFT_MPI_FUNCTION(int, Comm_remote_group, (MPI_Comm, MPI_Group *))
WEFT_MPI_FUNCTION(int, Comm_compare, (MPI_Comm, MPI_Comm, int *))
WEFT_MPI_FUNCTION(int, Comm_dup, (MPI_Comm, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Comm_dup_with_info, (MPI_Comm, MPI_Info, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Comm_idup, (MPI_Comm, MPI_Comm *, MPI_Request *))
WEFT_MPI_FUNCTION(int, Comm_create, (MPI_Comm, MPI_Group, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Comm_create_group, (MPI_Comm, MPI_Group, int, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Comm_split, (MPI_Comm, int, int, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Comm_split_type, (MPI_Comm, int, int, MPI_Info, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Comm_free, (MPI_Comm *))
WEFT_MPI_FUNCTION(int, Comm_disconnect, (MPI_Comm *))
WEFT_MPI_FUNCTION(int, Comm_set_info, (MPI_Comm, MPI_Info))
WEFT_MPI_FUNCTION(int, Comm_get_info, (MPI_Comm, MPI_Info *))
WEFT_MPI_FUNCTION(int, Intercomm_create, (MPI_Comm, int, MPI_Comm, int, int, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Intercomm_merge, (MPI_Comm, int, MPI_Comm *))

/* Attributes and names */
WEFT_MPI_FUNCTION(int, Comm_create_keyval,
                  (MPI_Comm_copy_attr_function *, MPI_Comm_delete_attr_function *, int *, void *))
WEFT_MPI_FUNCTION(int, Keyval_create,
                  (MPI_Comm_copy_attr_function *, MPI_Comm_delete_attr_function *, int *, void *))
WEFT_MPI_FUNCTION(int, Type_create_keyval,
                  (MPI_Type_copy_attr_function *, MPI_Type_delete_attr_function *, int *, void *))
WEFT_MPI_FUNCTION(int, Comm_free_keyval, (int *))
WEFT_MPI_FUNCTION(int, Keyval_free, (int *))
WEFT_MPI_FUNCTION(int, Type_free_keyval, (int *))
WEFT_MPI_FUNCTION(int, Comm_set_attr, (MPI_Comm, int, void *))
WEFT_MPI_FUNCTION(int, Attr_put, (MPI_Comm, int, void *))
WEFT_MPI_FUNCTION(int, Comm_get_attr, (MPI_Comm, int, void *, int *))
WEFT_MPI_FUNCTION(int, Attr_get, (MPI_Comm, int, void *, int *))
WEFT_MPI_FUNCTION(int, Comm_delete_attr, (MPI_Comm, int))
WEFT_MPI_FUNCTION(int, Attr_delete, (MPI_Comm, int))
WEFT_MPI_FUNCTION(int, Type_set_attr, (MPI_Datatype, int, void *))
WEFT_MPI_FUNCTION(int, Type_get_attr, (MPI_Datatype, int, void *, int *))
WEFT_MPI_FUNCTION(int, Type_delete_attr, (MPI_Datatype, int))
WEFT_MPI_FUNCTION(int, Comm_set_name, (MPI_Comm, const char *))
WEFT_MPI_FUNCTION(int, Comm_get_name, (MPI_Comm, char *, int *))
WEFT_MPI_FUNCTION(int, Type_set_name, (MPI_Datatype, const char *))
WEFT_MPI_FUNCTION(int, Type_get_name, (MPI_Datatype, char *, int *))

/* Topologies */
WEFT_MPI_FUNCTION(int, Topo_test, (MPI_Comm, int *))
WEFT_MPI_FUNCTION(int, Cartdim_get, (MPI_Comm, int *))
WEFT_MPI_FUNCTION(int, Dims_create, (int, int, int *))
WEFT_MPI_FUNCTION(int, Cart_create, (MPI_Comm, int, const int *, const int *, int, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Cart_get, (MPI_Comm, int, int *, int *, int *))
WEFT_MPI_FUNCTION(int, Cart_rank, (MPI_Comm, const int *, int *))
WEFT_MPI_FUNCTION(int, Cart_coords, (MPI_Comm, int, int, int *))
WEFT_MPI_FUNCTION(int, Cart_shift, (MPI_Comm, int, int, int *, int *))
WEFT_MPI_FUNCTION(int, Cart_sub, (MPI_Comm, const int *, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Cart_map, (MPI_Comm, int, const int *, const int *, int *))
WEFT_MPI_FUNCTION(int, Graph_map, (MPI_Comm, int, const int *, const int *, int *))
WEFT_MPI_FUNCTION(int, Graph_create, (MPI_Comm, int, const int *, const int *, int, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Graphdims_get, (MPI_Comm, int *, int *))
WEFT_MPI_FUNCTION(int, Graph_get, (MPI_Comm, int, int, int *, int *))
WEFT_MPI_FUNCTION(int, Graph_neighbors_count, (MPI_Comm, int, int *))
WEFT_MPI_FUNCTION(int, Graph_neighbors, (MPI_Comm, int, int, int *))
WEFT_MPI_FUNCTION(int, Dist_graph_create,
                  (MPI_Comm, int, const int *, const int *, const int *, const int *, MPI_Info, int,
                   MPI_Comm *))
WEFT_MPI_FUNCTION(int, Dist_graph_create_adjacent,
                  (MPI_Comm, int, const int *, const int *, int, const int *, const int *, MPI_Info,
                   int, MPI_Comm *))
WEFT_MPI_FUNCTION(int, Dist_graph_neighbors_count, (MPI_Comm, int *, int *, int *))
WEFT_MPI_FUNCTION(int, Dist_graph_neighbors, (MPI_Comm, int, int *, int *, int, int *, int *))

/* Info objects */
WEFT_MPI_FUNCTION(int, Info_create, (MPI_Info *))
WEFT_MPI_FUNCTION(int, Info_free, (MPI_Info *))
WEFT_MPI_FUNCTION(int, Info_dup, (MPI_Info, MPI_Info *))
WEFT_MPI_FUNCTION(int, Info_set, (MPI_Info, const char *, const char *))
WEFT_MPI_FUNCTION(int, Info_delete, (MPI_Info, const char *))
WEFT_MPI_FUNCTION(int, Info_get, (MPI_Info, const char *, int, char *, int *))
WEFT_MPI_FUNCTION(int, Info_get_valuelen, (MPI_Info, const char *, int *, int *))
WEFT_MPI_FUNCTION(int, Info_get_nkeys, (MPI_Info, int *))
WEFT_MPI_FUNCTION(int, Info_get_nthkey, (MPI_Info, int, char *))

/* Handles as integers */
WEFT_MPI_FUNCTION(MPI_Fint, Comm_c2f, (MPI_Comm))
WEFT_MPI_FUNCTION(MPI_Comm, Comm_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, Type_c2f, (MPI_Datatype))
WEFT_MPI_FUNCTION(MPI_Datatype, Type_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, Group_c2f, (MPI_Group))
WEFT_MPI_FUNCTION(MPI_Group, Group_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, Request_c2f, (MPI_Request))
WEFT_MPI_FUNCTION(MPI_Request, Request_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, Op_c2f, (MPI_Op))
WEFT_MPI_FUNCTION(MPI_Op, Op_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, Info_c2f, (MPI_Info))
WEFT_MPI_FUNCTION(MPI_Info, Info_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, Errhandler_c2f, (MPI_Errhandler))
WEFT_MPI_FUNCTION(MPI_Errhandler, Errhandler_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, Message_c2f, (MPI_Message))
WEFT_MPI_FUNCTION(MPI_Message, Message_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, Win_c2f, (MPI_Win))
WEFT_MPI_FUNCTION(MPI_Win, Win_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(MPI_Fint, File_c2f, (MPI_File))
WEFT_MPI_FUNCTION(MPI_File, File_f2c, (MPI_Fint))
WEFT_MPI_FUNCTION(int, Status_c2f, (const MPI_Status *, MPI_Fint *))
WEFT_MPI_FUNCTION(int, Status_f2c, (const MPI_Fint *, MPI_Status *))

/* Removed by MPI-3.0, but common in older programs */
WEFT_MPI_FUNCTION(int, Address, (const void *, MPI_Aint *))
WEFT_MPI_FUNCTION(int, Type_extent, (MPI_Datatype, MPI_Aint *))
WEFT_MPI_FUNCTION(int, Type_lb, (MPI_Datatype, MPI_Aint *))
WEFT_MPI_FUNCTION(int, Type_ub, (MPI_Datatype, MPI_Aint *))
WEFT_MPI_FUNCTION(int, Type_hvector, (int, int, MPI_Aint, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_hindexed,
                  (int, const int *, const MPI_Aint *, MPI_Datatype, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Type_struct,
                  (int, const int *, const MPI_Aint *, const MPI_Datatype *, MPI_Datatype *))
WEFT_MPI_FUNCTION(int, Errhandler_create, (MPI_Handler_function *, MPI_Errhandler *))
WEFT_MPI_FUNCTION(int, Errhandler_set, (MPI_Comm, MPI_Errhandler))
WEFT_MPI_FUNCTION(int, Errhandler_get, (MPI_Comm, MPI_Errhandler *))
