#pragma once

#include <google/protobuf/message.h>

#include <cstddef>
#include <cstdint>
#include <random>

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t room);

namespace cytomill::fuzz {

// Changes, adds or clears one field, at any depth. Changing a message's bytes instead would mostly
// break the lengths that frame its fields.
void mutate_message(google::protobuf::Message& message, std::minstd_rand& random);

// Does the work of LLVMFuzzerCustomMutator, for inputs that are messages of the type of `empty`.
std::size_t mutate_serialized(google::protobuf::Message&& empty, std::uint8_t* data,
                              std::size_t size, std::size_t room, unsigned seed);

}  // namespace cytomill::fuzz
