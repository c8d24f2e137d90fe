module ensemble
  implicit none

  real, parameter :: freezing = 273.15

contains

  subroutine summarize(forecast, mean, deviation, frost)
    real, intent(in) :: forecast(:, :)
    real, intent(out) :: mean(:), deviation(:), frost(:)
    real :: total, squares
    integer :: p, m, members, cold

    members = size(forecast, 2)
    do p = 1, size(forecast, 1)
      total = 0.0
      cold = 0
      do m = 1, members
        total = total + forecast(p, m)
        if (forecast(p, m) < freezing) cold = cold + 1
      end do
      mean(p) = total / members
      frost(p) = real(cold) / members

      squares = 0.0
      do m = 1, members
        squares = squares + (forecast(p, m) - mean(p))**2
      end do
      deviation(p) = sqrt(squares / (members - 1))
    end do
  end subroutine summarize

end module ensemble
