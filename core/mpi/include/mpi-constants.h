/* Part of mpi.h: the constants. */

/* None of these is a rank that a slip such as `rank - 1` would give. */
#define MPI_ANY_SOURCE (-11)
#define MPI_PROC_NULL (-12)
#define MPI_ROOT (-13)

#define MPI_ANY_TAG (-1)
#define MPI_UNDEFINED (-32766)
#define MPI_KEYVAL_INVALID 0
#define MPI_BSEND_OVERHEAD 64
#define MPI_BOTTOM ((void *)0)
#define MPI_IN_PLACE ((void *)1)
#define MPI_STATUS_IGNORE ((MPI_Status *)1)
#define MPI_STATUSES_IGNORE ((MPI_Status *)1)
#define MPI_F_STATUS_IGNORE ((MPI_Fint *)1)
#define MPI_F_STATUSES_IGNORE ((MPI_Fint *)1)
#define MPI_F_STATUS_SIZE 6

/* Addresses that compilers do not take for arrays of no length. */
#define MPI_UNWEIGHTED ((int *)0x2000)
#define MPI_WEIGHTS_EMPTY ((int *)0x3000)

#define MPI_MAX_PROCESSOR_NAME 256
#define MPI_MAX_LIBRARY_VERSION_STRING 256
#define MPI_MAX_ERROR_STRING 512
#define MPI_MAX_OBJECT_NAME 128
#define MPI_MAX_INFO_KEY 255
#define MPI_MAX_INFO_VAL 1024

#define MPI_SUCCESS 0
#define MPI_ERR_BUFFER 1
#define MPI_ERR_COUNT 2
#define MPI_ERR_TYPE 3
#define MPI_ERR_TAG 4
#define MPI_ERR_COMM 5
#define MPI_ERR_RANK 6
#define MPI_ERR_REQUEST 7
#define MPI_ERR_ROOT 8
#define MPI_ERR_GROUP 9
#define MPI_ERR_OP 10
#define MPI_ERR_TOPOLOGY 11
#define MPI_ERR_DIMS 12
#define MPI_ERR_ARG 13
#define MPI_ERR_UNKNOWN 14
#define MPI_ERR_TRUNCATE 15
#define MPI_ERR_OTHER 16
#define MPI_ERR_INTERN 17
#define MPI_ERR_IN_STATUS 18
#define MPI_ERR_PENDING 19
#define MPI_ERR_KEYVAL 20
#define MPI_ERR_NO_MEM 21
#define MPI_ERR_BASE 22
#define MPI_ERR_INFO_KEY 23
#define MPI_ERR_INFO_VALUE 24
#define MPI_ERR_INFO_NOKEY 25
#define MPI_ERR_SPAWN 26
#define MPI_ERR_PORT 27
#define MPI_ERR_SERVICE 28
#define MPI_ERR_NAME 29
#define MPI_ERR_WIN 30
#define MPI_ERR_SIZE 31
#define MPI_ERR_DISP 32
#define MPI_ERR_INFO 33
#define MPI_ERR_LOCKTYPE 34
#define MPI_ERR_ASSERT 35
#define MPI_ERR_RMA_CONFLICT 36
#define MPI_ERR_RMA_SYNC 37
#define MPI_ERR_RMA_RANGE 38
#define MPI_ERR_RMA_ATTACH 39
#define MPI_ERR_RMA_SHARED 40
#define MPI_ERR_RMA_FLAVOR 41
#define MPI_ERR_FILE 42
#define MPI_ERR_NOT_SAME 43
#define MPI_ERR_AMODE 44
#define MPI_ERR_UNSUPPORTED_DATAREP 45
#define MPI_ERR_UNSUPPORTED_OPERATION 46
#define MPI_ERR_NO_SUCH_FILE 47
#define MPI_ERR_FILE_EXISTS 48
#define MPI_ERR_BAD_FILE 49
#define MPI_ERR_ACCESS 50
#define MPI_ERR_NO_SPACE 51
#define MPI_ERR_QUOTA 52
#define MPI_ERR_READ_ONLY 53
#define MPI_ERR_FILE_IN_USE 54
#define MPI_ERR_DUP_DATAREP 55
#define MPI_ERR_CONVERSION 56
#define MPI_ERR_IO 57
#define MPI_ERR_LASTCODE 127

#define MPI_THREAD_SINGLE 0
#define MPI_THREAD_FUNNELED 1
#define MPI_THREAD_SERIALIZED 2
#define MPI_THREAD_MULTIPLE 3

#define MPI_IDENT 0
#define MPI_CONGRUENT 1
#define MPI_SIMILAR 2
#define MPI_UNEQUAL 3

#define MPI_CART 1
#define MPI_GRAPH 2
#define MPI_DIST_GRAPH 3

#define MPI_COMM_TYPE_SHARED 1

#define MPI_TAG_UB 1
#define MPI_HOST 2
#define MPI_IO 3
#define MPI_WTIME_IS_GLOBAL 4
#define MPI_APPNUM 5
#define MPI_UNIVERSE_SIZE 6
#define MPI_LASTUSEDCODE 7

#define MPI_ORDER_C 1
#define MPI_ORDER_FORTRAN 2

#define MPI_DISTRIBUTE_BLOCK 1
#define MPI_DISTRIBUTE_CYCLIC 2
#define MPI_DISTRIBUTE_NONE 3
#define MPI_DISTRIBUTE_DFLT_DARG (-1)

#define MPI_TYPECLASS_INTEGER 1
#define MPI_TYPECLASS_REAL 2
#define MPI_TYPECLASS_COMPLEX 3

#define MPI_COMBINER_NAMED 0
#define MPI_COMBINER_DUP 1
#define MPI_COMBINER_CONTIGUOUS 2
#define MPI_COMBINER_VECTOR 3
#define MPI_COMBINER_HVECTOR 4
#define MPI_COMBINER_INDEXED 5
#define MPI_COMBINER_HINDEXED 6
#define MPI_COMBINER_INDEXED_BLOCK 7
#define MPI_COMBINER_HINDEXED_BLOCK 8
#define MPI_COMBINER_STRUCT 9
#define MPI_COMBINER_SUBARRAY 10
#define MPI_COMBINER_DARRAY 11
#define MPI_COMBINER_F90_REAL 12
#define MPI_COMBINER_F90_COMPLEX 13
#define MPI_COMBINER_F90_INTEGER 14
#define MPI_COMBINER_RESIZED 15
#define MPI_COMBINER_HVECTOR_INTEGER 16
#define MPI_COMBINER_HINDEXED_INTEGER 17
#define MPI_COMBINER_STRUCT_INTEGER 18

#define MPI_COMM_NULL ((MPI_Comm)0)
#define MPI_DATATYPE_NULL ((MPI_Datatype)0)
#define MPI_ERRHANDLER_NULL ((MPI_Errhandler)0)
#define MPI_FILE_NULL ((MPI_File)0)
#define MPI_GROUP_NULL ((MPI_Group)0)
#define MPI_INFO_NULL ((MPI_Info)0)
#define MPI_MESSAGE_NULL ((MPI_Message)0)
#define MPI_OP_NULL ((MPI_Op)0)
#define MPI_REQUEST_NULL ((MPI_Request)0)
#define MPI_WIN_NULL ((MPI_Win)0)

#define MPI_COMM_WORLD ((MPI_Comm)0x10)
#define MPI_COMM_SELF ((MPI_Comm)0x11)
#define MPI_GROUP_EMPTY ((MPI_Group)0x20)
#define MPI_ERRORS_ARE_FATAL ((MPI_Errhandler)0x30)
#define MPI_ERRORS_RETURN ((MPI_Errhandler)0x31)
#define MPI_INFO_ENV ((MPI_Info)0x40)
#define MPI_MESSAGE_NO_PROC ((MPI_Message)0x50)

#define MPI_MAX ((MPI_Op)0x80)
#define MPI_MIN ((MPI_Op)0x81)
#define MPI_SUM ((MPI_Op)0x82)
#define MPI_PROD ((MPI_Op)0x83)
#define MPI_LAND ((MPI_Op)0x84)
#define MPI_LOR ((MPI_Op)0x85)
#define MPI_LXOR ((MPI_Op)0x86)
#define MPI_BAND ((MPI_Op)0x87)
#define MPI_BOR ((MPI_Op)0x88)
#define MPI_BXOR ((MPI_Op)0x89)
#define MPI_MAXLOC ((MPI_Op)0x8a)
#define MPI_MINLOC ((MPI_Op)0x8b)
#define MPI_REPLACE ((MPI_Op)0x8c)
#define MPI_NO_OP ((MPI_Op)0x8d)

#define MPI_BYTE ((MPI_Datatype)0x101)
#define MPI_PACKED ((MPI_Datatype)0x102)
#define MPI_CHAR ((MPI_Datatype)0x103)
#define MPI_WCHAR ((MPI_Datatype)0x104)
#define MPI_SIGNED_CHAR ((MPI_Datatype)0x105)
#define MPI_UNSIGNED_CHAR ((MPI_Datatype)0x106)
#define MPI_SHORT ((MPI_Datatype)0x107)
#define MPI_UNSIGNED_SHORT ((MPI_Datatype)0x108)
#define MPI_INT ((MPI_Datatype)0x109)
#define MPI_UNSIGNED ((MPI_Datatype)0x10a)
#define MPI_LONG ((MPI_Datatype)0x10b)
#define MPI_UNSIGNED_LONG ((MPI_Datatype)0x10c)
#define MPI_LONG_LONG_INT ((MPI_Datatype)0x10d)
#define MPI_UNSIGNED_LONG_LONG ((MPI_Datatype)0x10e)
#define MPI_INT8_T ((MPI_Datatype)0x10f)
#define MPI_UINT8_T ((MPI_Datatype)0x110)
#define MPI_INT16_T ((MPI_Datatype)0x111)
#define MPI_UINT16_T ((MPI_Datatype)0x112)
#define MPI_INT32_T ((MPI_Datatype)0x113)
#define MPI_UINT32_T ((MPI_Datatype)0x114)
#define MPI_INT64_T ((MPI_Datatype)0x115)
#define MPI_UINT64_T ((MPI_Datatype)0x116)
#define MPI_AINT ((MPI_Datatype)0x117)
#define MPI_OFFSET ((MPI_Datatype)0x118)
#define MPI_COUNT ((MPI_Datatype)0x119)
#define MPI_FLOAT ((MPI_Datatype)0x11a)
#define MPI_DOUBLE ((MPI_Datatype)0x11b)
#define MPI_LONG_DOUBLE ((MPI_Datatype)0x11c)
#define MPI_C_BOOL ((MPI_Datatype)0x11d)
#define MPI_C_COMPLEX ((MPI_Datatype)0x11e)
#define MPI_C_DOUBLE_COMPLEX ((MPI_Datatype)0x11f)
#define MPI_C_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x120)
#define MPI_CXX_BOOL ((MPI_Datatype)0x121)
#define MPI_CXX_FLOAT_COMPLEX ((MPI_Datatype)0x122)
#define MPI_CXX_DOUBLE_COMPLEX ((MPI_Datatype)0x123)
#define MPI_CXX_LONG_DOUBLE_COMPLEX ((MPI_Datatype)0x124)
#define MPI_CHARACTER ((MPI_Datatype)0x125)
#define MPI_LOGICAL ((MPI_Datatype)0x126)
#define MPI_INTEGER ((MPI_Datatype)0x127)
#define MPI_INTEGER1 ((MPI_Datatype)0x128)
#define MPI_INTEGER2 ((MPI_Datatype)0x129)
#define MPI_INTEGER4 ((MPI_Datatype)0x12a)
#define MPI_INTEGER8 ((MPI_Datatype)0x12b)
#define MPI_REAL ((MPI_Datatype)0x12c)
#define MPI_REAL4 ((MPI_Datatype)0x12d)
#define MPI_REAL8 ((MPI_Datatype)0x12e)
#define MPI_DOUBLE_PRECISION ((MPI_Datatype)0x12f)
#define MPI_COMPLEX ((MPI_Datatype)0x130)
#define MPI_COMPLEX8 ((MPI_Datatype)0x131)
#define MPI_COMPLEX16 ((MPI_Datatype)0x132)
#define MPI_DOUBLE_COMPLEX ((MPI_Datatype)0x133)
#define MPI_FLOAT_INT ((MPI_Datatype)0x134)
#define MPI_DOUBLE_INT ((MPI_Datatype)0x135)
#define MPI_LONG_INT ((MPI_Datatype)0x136)
#define MPI_2INT ((MPI_Datatype)0x137)
#define MPI_SHORT_INT ((MPI_Datatype)0x138)
#define MPI_LONG_DOUBLE_INT ((MPI_Datatype)0x139)
#define MPI_2INTEGER ((MPI_Datatype)0x13a)
#define MPI_2REAL ((MPI_Datatype)0x13b)
#define MPI_2DOUBLE_PRECISION ((MPI_Datatype)0x13c)
#define MPI_LB ((MPI_Datatype)0x13d)
#define MPI_UB ((MPI_Datatype)0x13e)
#define MPI_LONG_LONG MPI_LONG_LONG_INT
#define MPI_C_FLOAT_COMPLEX MPI_C_COMPLEX
#define MPI_INTEGER16 MPI_DATATYPE_NULL
#define MPI_REAL16 MPI_DATATYPE_NULL
#define MPI_COMPLEX32 MPI_DATATYPE_NULL
