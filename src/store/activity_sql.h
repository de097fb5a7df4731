/* The ledger's columns of SM, tensor and memory activity. */
#pragma once

#define ACTIVITY_SQL "sm, sm_seconds, tensor, tensor_seconds, dram, dram_seconds"
/* For a line that meets one with its key. */
#define ADD_ACTIVITY_SQL                                                                                     \
    "sm = sm + excluded.sm, sm_seconds = sm_seconds + excluded.sm_seconds, "                                 \
    "tensor = tensor + excluded.tensor, tensor_seconds = tensor_seconds + excluded.tensor_seconds, "         \
    "dram = dram + excluded.dram, dram_seconds = dram_seconds + excluded.dram_seconds"
