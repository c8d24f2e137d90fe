module density
  implicit none
  private
  public :: build_density

  integer, parameter :: dp = kind(1.0d0)

contains

  ! Each column of c is one molecular orbital.
  subroutine build_density(occupation, c, p)
    real(dp), intent(in) :: occupation(:), c(:, :)
    real(dp), intent(out) :: p(:, :)
    integer :: mu, nu, i

    do mu = 1, size(c, 1)
      do nu = 1, size(c, 1)
        p(mu, nu) = 0.0_dp
        do i = 1, size(c, 2)
          p(mu, nu) = p(mu, nu) + occupation(i) * c(mu, i) * c(nu, i)
        end do
      end do
    end do
  end subroutine build_density

end module density
