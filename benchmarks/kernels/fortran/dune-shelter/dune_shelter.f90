module dunes
  implicit none
contains
  subroutine dune_shelter(nx, ny, reach, z, s)
    integer :: nx, ny, reach
    real :: z(nx,ny), s(nx,ny)
    call upwind(z, reach, s)
  end subroutine
  subroutine upwind(z, reach, s)
    real, intent(in) :: z(:,:)
    integer, intent(in) :: reach
    real, intent(out) :: s(:,:)
    integer :: i, j, k
    s = 0.
    do i = 1, size(z,1)
      do j = 1, size(z,2)
        do k = 1, min(reach, j-1)
          s(i,j) = max(s(i,j), (z(i,j-k) - z(i,j))/real(k))
        end do
      end do
    end do
  end subroutine
end module
