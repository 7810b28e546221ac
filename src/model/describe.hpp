// Arguments and descriptors as a line of text.
#pragma once

#include <string>

#include "model/backend.hpp"

namespace explain {

std::string describe_argument(const Args& call, int index);
std::string describe_arguments(const Args& call);  // "n=2, c=3"
std::string describe(const Description& description);
std::string describe_attribute(Backend descriptor, int64_t attribute);  // its value alone

}  // namespace explain
