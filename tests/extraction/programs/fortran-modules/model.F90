#define SQUARE(x) ((x)*(x))
module model
  use everything, only: dp, half
  use logging
  implicit none
  private
  public :: set_up, step, norm, grid, paths

  type :: grid
    integer :: n
    real(dp), allocatable :: u(:, :), flux(:, :)
    real(dp), pointer :: weights(:) => null()
  end type grid

  real(dp) :: rate = 0
  real(dp), allocatable, private :: source(:, :)

contains

  subroutine set_up(g, n)
    type(grid), intent(out) :: g
    integer, intent(in) :: n
    integer :: i
    if (n < 0) call note('no grid; giving up!')
    g%n = n; rate = 0.2_dp
    allocate (g%u(0:n + 1, 0:n + 1), g%weights(n), source(n, n))
    g%u = reshape([(mod(i, 7), i=1, size(g%u))], shape(g%u))
    g%weights = half; source = 1.0_dp/n
  end subroutine set_up

  subroutine step(g)
    type(grid), intent(inout) :: g
    call diffuse(g)
    if (g%n < 0) call note('lost')
  end subroutine step

  ! Spreads the heat out.
  subroutine diffuse(g)
    type(grid), intent(inout) :: g
    integer :: i, j, pass
    if (allocated(g%flux)) deallocate (g%flux)
    allocate (g%flux(g%n, g%n))
    do pass = 1, PASSES
      do j = 1, g%n
        do i = 1, g%n
          g%flux(i, j) = rate*(g%u(i - 1, j) + g%u(i + 1, j) + &  ! The neighbours.
                               & g%u(i, j - 1) + g%u(i, j + 1)) + source(i, j)
#ifdef DAMPED
          g%u(i, j) = g%weights(i)*damped(g%flux(i, j))
#else
          call note('undamped')
#endif
        end do
      end do
    end do
  end subroutine diffuse

  elemental real(dp) function damped(x)
    real(dp), intent(in) :: x
    damped = x*(1 - 0.01_dp*SQUARE(x))
  end function damped

  pure function norm(a, power, scale) result(total)
    real(dp), intent(in) :: a(:, :)
    integer, value :: power
    real(dp), intent(in), optional :: scale
    real(dp) :: total
    integer :: i, j
    total = 0
    do i = 1, size(a, 1); do j = 1, size(a, 2)
      total = total + log(1 + a(i, j)**power)
    end do; end do
    if (.not. present(scale)) return
    total = total*scale
  end function norm

  recursive integer function paths(m, n) result(count)
    integer, intent(in) :: m, n
    count = 1
    if (m == 0 .or. n == 0) return
    count = paths(m - 1, n) + paths(m, n - 1)
  end function paths
end module model
