module shapes
  implicit none
  private
  public :: shape, wave, measure, pair, operator(+), fold

  type, abstract :: shape
    real :: scale = 2
  contains
    procedure(height_at), deferred :: height
    procedure :: save_to
  end type

  type, extends(shape) :: wave
    real, allocatable :: terms(:)
  contains
    procedure :: height => wave_height
  end type

  type :: pair
    double precision :: low, high
  end type

  abstract interface
    real function height_at(self, x)
      import :: shape
      class(shape), intent(in) :: self
      real, intent(in) :: x
    end function
  end interface

  interface operator(+)
    module procedure added
  end interface

contains

  real function wave_height(self, x)
    class(wave), intent(in) :: self
    real, intent(in) :: x
    wave_height = self%scale*(self%terms(1) + sin(self%terms(2)*x))
  end function

  subroutine save_to(self, unit)
    class(shape), intent(in) :: self
    integer, intent(in) :: unit
    write (unit, *) self%scale
  end subroutine

  subroutine measure(curve, heights)
    class(shape), intent(in) :: curve
    real, allocatable, intent(inout) :: heights(:)
    integer :: i
    do i = 1, size(heights)
      heights(i) = heights(i)/2 + curve%height(real(i))
    end do
    select type (curve)
    type is (wave)
      heights(1) = -1
    end select
  end subroutine

  type(pair) function added(a, b)
    type(pair), intent(in) :: a, b
    added = pair(a%low + b%low, max(a%high, b%high))
  end function

  function fold(pairs) result(sums)
    type(pair), intent(in) :: pairs(:)
    type(pair) :: sums(size(pairs))
    integer :: i, j
    sums = pairs
    do i = 1, size(pairs)
      do j = 1, i
        sums(i) = sums(i) + pairs(j)
      end do
    end do
  end function
end module

program objects
  use shapes
  class(shape), allocatable :: curve
  real, allocatable :: heights(:)
  type(pair) :: pairs(1200), sums(1200)
  allocate (curve, source=wave(terms=[1.0, 0.3]))
  allocate (heights(100000), source=0.0)
  do k = 1, 200
    pairs = [(pair(i, k), i=1, size(pairs))]
    call measure(curve, heights)
    sums = fold(pairs)
    call curve%save_to(6)
  end do
  print *, heights(9), sums(9)
end program
