#pragma once

#include <memory>

#include "stampede/parallel.hpp"

/// The entry point of the MPI module. Sets `world` and returns null, or returns an error message.
extern "C" [[gnu::visibility("default")]] const char* stampede_join_world(std::shared_ptr<stampede::Cluster>& world);
