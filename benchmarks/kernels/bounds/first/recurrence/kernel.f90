subroutine kernel(n, rounds, a, b)
  integer, intent(in) :: n, rounds
  real(8), intent(inout) :: a(n)
  real(8), intent(in) :: b(n)
  integer :: i, r
  do r = 1, rounds
    do i = 2, n
      a(i) = 0.5d0 * a(i - 1) + b(i)
    end do
  end do
end subroutine
