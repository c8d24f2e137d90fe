module radiosity
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none

  real(real64), parameter :: sigma = 5.670374e-8_real64

contains

  ! view(i, j) is the share of patch i's sky that patch j fills.
  subroutine bounce(bounces, view, emissivity, temperature, incident, leaving)
    integer, intent(in) :: bounces
    real(real64), intent(in) :: view(:, :), emissivity(:), temperature(:)
    real(real64), intent(out) :: incident(:), leaving(:)
    integer :: pass, i, j, n

    n = size(emissivity)
    incident = 0.0_real64
    do pass = 1, bounces
      do i = 1, n
        leaving(i) = emissivity(i) * sigma * temperature(i)**4 + (1 - emissivity(i)) * incident(i)
      end do
      do i = 1, n
        incident(i) = 0.0_real64
        do j = 1, n
          incident(i) = incident(i) + view(i, j) * leaving(j)
        end do
      end do
    end do
  end subroutine bounce

end module radiosity
