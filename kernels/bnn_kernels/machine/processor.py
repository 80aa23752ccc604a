"""The processor that kernels are compiled for: this one, without AVX-512 if BNN_NO_AVX512 is set."""

import os
from typing import NamedTuple

from llvmlite import binding


class Processor(NamedTuple):
    name: str
    features: str  # as LLVM writes them: "+avx2,-avx512f,..."
    tile: int  # rows held in registers at once
    register_bytes: int


def target_processor() -> Processor:
    features = binding.get_host_cpu_features()
    if os.environ.get("BNN_NO_AVX512", "0") not in ("", "0"):
        # A feature that builds on AVX-512 would turn it on again.
        features.update({name: False for name in features if "avx512" in name or name.startswith(("avx10", "evex"))})
    # Eight registers of sums keep two multiply-add units busy; a row takes two AVX2 registers. Any processor can run
    # either height, so BNN_TILE=8 lets one without AVX-512 test the code that others run.
    tile = {"4": 4, "8": 8}.get(os.environ.get("BNN_TILE", ""), 8 if features.get("avx512f") else 4)
    return Processor(binding.get_host_cpu_name(), features.flatten(), tile, 64 if features.get("avx512f") else 32)


def target_machine() -> binding.TargetMachine:
    processor = target_processor()
    return binding.Target.from_default_triple().create_target_machine(
        cpu=processor.name, features=processor.features, opt=3, reloc="pic", codemodel="small"
    )


def optimise(module: binding.ModuleRef, unrolls: bool) -> None:
    """The loops are vectorised by hand. Where their lengths are unknown they often turn once, and unrolling costs."""
    tuning = binding.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.loop_interleaving = tuning.slp_vectorization = False
    tuning.loop_unrolling = unrolls
    passes = binding.create_pass_builder(target_machine(), tuning)
    passes.getModulePassManager().run(module, passes)
