# Shortens the compile of llama-cpp-python. The Makefile has llama.cpp's own build include this.

# Helpers for llama.cpp's command-line tools, which Python never loads.
set(LLAMA_BUILD_COMMON OFF)

# The arithmetic is in ggml, which stays fully optimised. The llama library only directs it.
cmake_language(DEFER CALL target_compile_options llama PRIVATE -O1)
