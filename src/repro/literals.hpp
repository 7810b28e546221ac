// Values and text as they are spelled in C++ source.
#pragma once

#include <string>
#include <vector>

#include "model/args.hpp"

namespace explain::repro {

// By name where that release's header has one, else as a cast.
std::string enumerator_literal(Enum enumeration, int64_t value, Version version);
std::string number_literal(Word word, Storage storage);
std::string array_literal(std::string_view element_type, const std::vector<std::string>& elements);
std::string integers_literal(std::string_view element_type, const Array& values);
std::string enumerators_literal(Enum enumeration, const Array& values, Version version);
// cudnnBackendSetAttribute's array, for the types that hold no address.
std::string attribute_literal(int64_t attribute_type, const Array& values, Version version);

// Each line of `words` behind `//`. No text can end the comment early or swallow the next line.
std::string comment(std::string_view words, std::string_view indent = "");
// Breaks a long statement after its commas.
std::string wrapped(std::string_view statement);

}  // namespace explain::repro
