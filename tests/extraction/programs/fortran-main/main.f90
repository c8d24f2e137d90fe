program swarm
  implicit none
  integer, parameter :: dp = kind(1.0d0), n = 400
  type body
    real(dp) :: x, mass
    integer :: kind
  end type
  type(body) :: bodies(n)
  real(dp), allocatable :: a(:, :), sums(:), noise(:), force(:)
  real(dp) :: soft, s, largest
  integer :: i, j, step, m

  m = 500
  soft = 0.1_dp
  allocate (a(0:m, m), sums(0:m), noise(200000), force(n))
  call random_number(a)
  bodies = [(body(i, 1.0_dp/i, 1), i=1, n)]
  open (10, file='log.txt')
  steps: do step = 1, 150
    largest = 0
    ! Adds up each row.
    do i = 0, m
      s = 0
      do j = 1, m
        s = s + a(i, j)*a(m - i, j)*step
      end do
      sums(i) = s
      largest = max(largest, s)
    end do
    write (10, *) largest, sums(3), i
    call attract
    call random_number(noise)
    noise(2:) = exp(noise(2:))*soft
    write (10, *) force(7), noise(9)
  end do steps
  print '(2f12.4)', largest, force(7)

contains

  subroutine attract
    do i = 1, n
      force(i) = step
      do j = 1, n
        force(i) = force(i) + pull(bodies(j)%x - bodies(i)%x)*bodies(j)%mass
      end do
    end do
  end subroutine attract

  real(dp) function pull(distance)
    real(dp), intent(in) :: distance
    pull = distance/sqrt(soft + distance**2)**3
  end function pull
end program swarm
