"""What the kernel runs on: the compiler, threads, memory, Arrow and a formula interpreter."""
