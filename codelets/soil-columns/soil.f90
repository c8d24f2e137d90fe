module soil
  implicit none

contains

  ! One implicit step. r(i, k) couples layers k and k + 1; the deepest loses heat to
  ! bedrock at zero degrees. w is work space for the elimination.
  subroutine diffuse_columns(ncol, nlay, r, t, w)
    integer, intent(in) :: ncol, nlay
    real, intent(in) :: r(ncol, nlay)
    real, intent(inout) :: t(ncol, nlay)
    real, intent(out) :: w(ncol, nlay)
    real :: pivot
    integer :: i, k

    do i = 1, ncol
      w(i, 1) = r(i, 1) / (1.0 + r(i, 1))
      t(i, 1) = t(i, 1) / (1.0 + r(i, 1))
      do k = 2, nlay
        pivot = 1.0 + r(i, k) + r(i, k-1) * (1.0 - w(i, k-1))
        w(i, k) = r(i, k) / pivot
        t(i, k) = (t(i, k) + r(i, k-1) * t(i, k-1)) / pivot
      end do
      do k = nlay - 1, 1, -1
        t(i, k) = t(i, k) + w(i, k) * t(i, k+1)
      end do
    end do
  end subroutine diffuse_columns

end module soil
