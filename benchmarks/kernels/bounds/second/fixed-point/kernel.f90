subroutine kernel(n, x)
  integer, intent(in) :: n
  real(8), intent(inout) :: x(1)
  integer :: i
  do i = 1, n
    x(1) = cos(x(1))
  end do
end subroutine
