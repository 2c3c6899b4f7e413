# Forwards Julia's BLAS to the library that is the argument, and uses it.
using LinearAlgebra

const library = ARGS[1]
BLAS.lbt_forward(library; suffix_hint="64_")

for count in (1, 3)
    BLAS.set_num_threads(count)
    @assert ccall((:ferroblas_get_num_threads, library), Cint, ()) == count
end

a = rand(60, 60) + 60I
z = complex.(a, a')
@assert a \ (a * copy(a)) ≈ a
@assert (z * copy(z))[3, 4] ≈ sum(z[3, :] .* z[:, 4])
@assert cholesky(a'a).U[1, 1] ≈ sqrt(sum(abs2, a[:, 1]))
@assert dot(z[:, 1], z[:, 2]) ≈ sum(conj(z[:, 1]) .* z[:, 2])
@assert dot(fill(0.5f0, 100), fill(0.5f0, 100)) == 25
# This stays with OpenBLAS.
@assert sum(eigvals(Symmetric(a))) ≈ tr(a)
