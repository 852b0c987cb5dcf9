#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace accelscope {

/// The parts of Huawei's stack that allocate device memory, by their id in the driver's flag.
inline constexpr std::array ascend_modules{"SLOG",        "IDEDD",
                                           "IDEDH",       "HCCL",
                                           "FMK",         "HIAIENGINE",
                                           "DVPP",        "RUNTIME",
                                           "CCE",         "HDC",
                                           "DRV",         "MDCFUSION",
                                           "MDCLOCATION", "MDCPERCEPTION",
                                           "MDCFSM",      "MDCCOMMON",
                                           "MDCMONITOR",  "MDCBSWP",
                                           "MDCDEFAULT",  "MDCSC",
                                           "MDCPNC",      "MLL",
                                           "DEVMM",       "KERNEL",
                                           "LIBMEDIA",    "CCECPU",
                                           "ASCENDDK",    "ROS",
                                           "HCCP",        "ROCE",
                                           "TEFUSION",    "PROFILING",
                                           "DP",          "APP",
                                           "TS",          "TSDUMP",
                                           "AICPU",       "LP",
                                           "TDT",         "FE",
                                           "MD",          "MB",
                                           "ME",          "IMU",
                                           "IMP",         "GE",
                                           "MDCFUSA",     "CAMERA",
                                           "ASCENDCL",    "TEEOS",
                                           "ISP",         "SIS",
                                           "HSM",         "DSS",
                                           "PROCMGR",     "BBOX",
                                           "AIVECTOR",    "TBE",
                                           "FV",          "MDCMAP",
                                           "TUNE",        "HSS",
                                           "FFTS",        "OP",
                                           "UDF",         "HICAID",
                                           "TSYNC",       "AUDIO",
                                           "TPRT",        "ASCENDCKERNEL",
                                           "ASYS",        "ATRACE",
                                           "RTC",         "SYSMONITOR",
                                           "AML"};

/// Whether a block's owner is one of them, and not the application.
inline bool is_vendor_module(std::string_view owner) {
  return owner != "APP" && std::ranges::find(ascend_modules, owner) != ascend_modules.end();
}

}  // namespace accelscope
