"""The machinery under the kernels: structs, vectors, compilation and loading.

Only this package imports Numba or llvmlite. It leans on these parts of Numba, which its manual does not promise to
keep, so check them before raising the cap on either version:

    build.py    `cfunc`'s `_nrt` option; the C wrapper's call of `numba_gil_ensure`, which library.py supplies
    jit.py      `njit`'s `_nrt`, `no_cpython_wrapper` and `no_cfunc_wrapper` options
                `numba.core.cgutils.alloca_once_value` and `unpack_tuple`
                `numba.core.imputils.iternext_impl` and `RefType`, and lowering "iternext"
                `numba.core.typing.templates.AttributeTemplate`, with `infer_getattr`
                `lower_getattr_generic` and `lower_setattr_generic`
                `types.SimpleIteratorType`, `types.EphemeralPointer`, and subclassing `types.CPointer`
                the lowering context's `cast`, `get_value_type` and `make_helper`, and a helper's `_getvalue`
    vectors.py  `models.PrimitiveModel` over an LLVM array of vectors; the context's `cast`
"""
