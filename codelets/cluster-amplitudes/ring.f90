module doubles
  implicit none

  integer, parameter :: dp = kind(1.0d0)

contains

  ! i, j and k run over occupied orbitals; a, b and c over virtual ones.
  subroutine ring_term(no, nv, w, t, residual)
    integer, intent(in) :: no, nv
    real(dp), intent(in) :: w(no, nv, nv, no), t(no, no, nv, nv)
    real(dp), intent(inout) :: residual(no, no, nv, nv)
    real(dp) :: term
    integer :: i, j, k, a, b, c

    do i = 1, no
      do j = 1, no
        do a = 1, nv
          do b = 1, nv
            term = 0.0_dp
            do k = 1, no
              do c = 1, nv
                term = term + (2.0_dp * t(i, k, a, c) - t(k, i, a, c)) * w(k, b, c, j)
              end do
            end do
            residual(i, j, a, b) = residual(i, j, a, b) + term
          end do
        end do
      end do
    end do
  end subroutine ring_term

end module doubles
